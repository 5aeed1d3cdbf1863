#include "backends/metal/graph.hpp"

namespace weft::detail::metal {
namespace {

class MetalGraph final : public Graph {
public:
    MetalGraph(std::span<const GraphNode> nodes, bool timed) : nodes_(nodes.size()), timed_(timed) {
        std::vector<std::size_t> depths(nodes.size());
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            store(i, nodes[i].command);
            for (const std::size_t earlier : nodes[i].dependencies) {
                depths[i] = std::max(depths[i], depths[earlier] + 1);
            }
            levels_.resize(std::max(levels_.size(), depths[i] + 1));
            levels_[depths[i]].push_back(i);
        }
    }

    std::vector<Interval> run(Queue& queue) override {
        std::vector<Interval> intervals(timed_ ? nodes_.size() : 0);
        for (const std::vector<std::size_t>& level : levels_) {
            if (&level != levels_.data()) {
                queue.barrier();
            }
            for (const std::size_t node : level) {
                std::shared_ptr<const Event> start = timed_ ? queue.record(true) : nullptr;
                queue.execute(nodes_[node].command);
                if (timed_) {
                    intervals[node] = {std::move(start), queue.record(true)};
                }
            }
        }
        return intervals;
    }

    void update(std::size_t node, const Dispatch& dispatch) override { store(node, dispatch); }

private:
    struct StoredCommand {
        Command command;
        std::vector<std::byte> block;
        std::vector<DriverArgument> operands;
    };

    void store(std::size_t node, const Command& command) {
        StoredCommand& stored = nodes_[node];
        stored.command = command;
        if (auto* const dispatch = std::get_if<Dispatch>(&stored.command)) {
            stored.block.assign(dispatch->block.begin(), dispatch->block.end());
            stored.operands.assign(dispatch->operands.begin(), dispatch->operands.end());
            dispatch->block = stored.block;
            dispatch->operands = stored.operands;
        }
    }

    std::vector<StoredCommand> nodes_;
    std::vector<std::vector<std::size_t>> levels_;
    bool timed_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes, bool timed) {
    return std::make_unique<MetalGraph>(nodes, timed);
}

}  // namespace weft::detail::metal
