#include "backends/cuda/graph.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "backends/cuda/event.hpp"
#include "backends/cuda/module.hpp"

namespace weft::detail::cuda {
namespace {

/// The driver launches a chain of nodes for little more than the price of one, but pays again for
/// each branch. So independent nodes are strung into a few chains, which still overlap.
class Chains {
public:
    /// Puts the next node at the end of a chain, and returns all that it must then follow.
    std::vector<std::size_t> add(std::vector<std::size_t> dependencies) {
        // Of 2, 4, 8 and 16, the fastest for small kernels on an H100.
        constexpr std::size_t max_chains = 8;
        auto continued = std::ranges::find_first_of(tails_, dependencies);
        if (continued == tails_.end() && tails_.size() == max_chains) {
            continued = tails_.begin();
            dependencies.push_back(*continued);
        }
        const std::size_t node = chain_of_.size();
        chain_of_.push_back(continued != tails_.end() ? chain_of_[*continued] : tails_.size());
        if (continued != tails_.end()) {
            tails_.erase(continued);
        }
        tails_.push_back(node);

        // Of the nodes in one chain, the last implies the others.
        std::array<std::size_t, max_chains> last{};
        for (const std::size_t earlier : dependencies) {
            last.at(chain_of_[earlier]) = std::max(last.at(chain_of_[earlier]), earlier);
        }
        std::erase_if(dependencies,
                      [&](std::size_t earlier) { return earlier != last.at(chain_of_[earlier]); });
        return dependencies;
    }

private:
    /// Each chain's last node, oldest first.
    std::vector<std::size_t> tails_;
    std::vector<std::size_t> chain_of_;
};

class CudaGraph final : public Graph {
public:
    CudaGraph(ContextHandle context, std::span<const GraphNode> nodes, bool timed)
        : context_(context) {
        const CurrentContext current(context_);
        GraphHandle graph = nullptr;
        check(driver().cuGraphCreate(&graph, 0), "creating a graph");
        graph_ = {graph, {context_}};
        Chains chains;
        // What a node's dependents follow: itself, or its closing timestamp.
        std::vector<NodeHandle> ends;
        for (const GraphNode& node : nodes) {
            const std::vector<std::size_t> earlier = chains.add(node.dependencies);
            std::vector<NodeHandle> after(earlier.size());
            std::ranges::transform(earlier, after.begin(), [&](std::size_t i) { return ends[i]; });
            if (timed) {
                after = {add_timestamp(after)};
            }
            NodeHandle* added = &nodes_.emplace_back();
            check(std::visit([&](const auto& command) { return add(added, after, command); },
                             node.command),
                  "building a graph");
            ends.push_back(timed ? add_timestamp({added, 1}) : *added);
        }
        ReplayHandle replay = nullptr;
        check(driver().cuGraphInstantiateWithFlags(&replay, graph, 0), "instantiating a graph");
        replay_ = {replay, {context_}};
    }

    std::vector<Interval> run(Queue& queue) override {
        const CurrentContext current(context_);
        std::vector<Interval> intervals;
        for (std::size_t i = 0; i < timestamps_.size(); i += 2) {
            intervals.push_back({renew(timestamps_[i]), renew(timestamps_[i + 1])});
        }
        check(driver().cuGraphLaunch(replay_.get(), static_cast<StreamHandle>(queue.native())),
              "launching a graph");
        return intervals;
    }

    void update(std::size_t node, const Dispatch& dispatch) override {
        const CurrentContext current(context_);
        const KernelCall call(dispatch);
        check(driver().cuGraphExecKernelNodeSetParams(replay_.get(), nodes_[node], &call.node),
              "updating a graph");
    }

private:
    using Nodes = std::span<const NodeHandle>;
    using OwnedGraph = Owned<GraphHandle, &Driver::cuGraphDestroy>;

    /// A node that records an event. The graph keeps alive those that the driver refers to.
    struct Timestamp {
        NodeHandle node = nullptr;
        std::unique_ptr<CudaEvent> original;
        std::shared_ptr<CudaEvent> latest;
    };

    NodeHandle add_timestamp(Nodes after) {
        Timestamp& added = timestamps_.emplace_back();
        added.original = std::make_unique<CudaEvent>(context_, true);
        check(driver().cuGraphAddEventRecordNode(&added.node, graph_.get(), after.data(),
                                                 after.size(), added.original->handle()),
              "building a graph");
        return added.node;
    }

    /// Each run has its own events, so that the host need not wait for the last run's.
    std::shared_ptr<const Event> renew(Timestamp& timestamp) {
        auto event = std::make_shared<CudaEvent>(context_, true);
        check(driver().cuGraphExecEventRecordNodeSetEvent(replay_.get(), timestamp.node,
                                                          event->handle()),
              "updating a graph");
        return timestamp.latest = std::move(event);
    }

    OwnedGraph capture(const Dispatch& dispatch) const {
        StreamHandle stream = nullptr;
        check(driver().cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
        const Owned<StreamHandle, &Driver::cuStreamDestroy_v2> owner(stream, {context_});
        OwnedGraph captured;
        const auto end_capture = [&] {
            GraphHandle graph = nullptr;
            const Result result = driver().cuStreamEndCapture(stream, &graph);
            captured = {graph, {context_}};
            return result;
        };
        check(driver().cuStreamBeginCapture_v2(stream, capture_relaxed), "capturing a graph");
        try {
            dispatch.kernel->native_command()->enqueue(dispatch, stream);
        } catch (...) {
            end_capture();
            throw;
        }
        check(end_capture(), "capturing a graph");
        return captured;
    }

    Result add(NodeHandle* added, Nodes after, const Dispatch& dispatch) {
        if (dispatch.kernel->native_command() != nullptr) {
            return driver().cuGraphAddChildGraphNode(added, graph_.get(), after.data(),
                                                     after.size(), capture(dispatch).get());
        }
        const KernelCall call(dispatch);
        return driver().cuGraphAddKernelNode(added, graph_.get(), after.data(), after.size(),
                                             &call.node);
    }

    Result add(NodeHandle* added, Nodes after, const Copy& copy) {
        const CopyNode node{{.address = copy.from->address + copy.from_offset},
                            {.address = copy.to->address + copy.to_offset},
                            copy.bytes};
        return driver().cuGraphAddMemcpyNode(added, graph_.get(), after.data(), after.size(), &node,
                                             context_);
    }

    Result add(NodeHandle* added, Nodes after, const Fill& fill) {
        const FillNode node{.to = fill.to->address + fill.offset,
                            .value = fill.word,
                            .element_bytes = sizeof(fill.word),
                            .width = fill.bytes / sizeof(fill.word)};
        return driver().cuGraphAddMemsetNode(added, graph_.get(), after.data(), after.size(), &node,
                                             context_);
    }

    ContextHandle context_;
    /// Two for each node, or none.
    std::vector<Timestamp> timestamps_;
    OwnedGraph graph_;
    std::vector<NodeHandle> nodes_;
    Owned<ReplayHandle, &Driver::cuGraphExecDestroy> replay_;
};

}  // namespace

std::unique_ptr<Graph> link_graph(ContextHandle context, std::span<const GraphNode> nodes,
                                  bool timed) {
    return std::make_unique<CudaGraph>(context, nodes, timed);
}

}  // namespace weft::detail::cuda
