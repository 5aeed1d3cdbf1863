#include "backends/metal/graph.hpp"

#include "backends/interface/stored_graph.hpp"

namespace weft::detail::metal {
namespace {

class MetalGraph final : public Graph {
public:
    MetalGraph(std::span<const GraphNode> nodes, bool timed) : nodes_(nodes), timed_(timed) {}

    std::vector<Interval> run(Queue& queue) override {
        std::vector<Interval> intervals(timed_ ? nodes_.size() : 0);
        const auto execute = [&](std::size_t node) {
            std::shared_ptr<const Event> start = timed_ ? queue.record(true) : nullptr;
            queue.execute(nodes_[node]);
            if (timed_) {
                intervals[node] = {std::move(start), queue.record(true)};
            }
        };
        nodes_.for_nodes([&] { queue.barrier(); }, execute);
        return intervals;
    }

    void update(std::size_t node, const Dispatch& dispatch) override {
        nodes_.store(node, dispatch);
    }

private:
    StoredGraph nodes_;
    bool timed_;
};

}  // namespace

std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes, bool timed) {
    return std::make_unique<MetalGraph>(nodes, timed);
}

}  // namespace weft::detail::metal
