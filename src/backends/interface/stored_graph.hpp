// For an API with no graphs of its own. A graph's commands are kept in levels, where each depends
// only on earlier levels, so a barrier between the levels is all the order that they need.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backends/interface/backend.hpp"

namespace weft::detail {

class StoredGraph : NonCopyable {
public:
    explicit StoredGraph(std::span<const GraphNode> nodes) : nodes_(nodes.size()) {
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

    std::size_t size() const { return nodes_.size(); }
    const Command& operator[](std::size_t node) const { return nodes_[node].command; }

    /// Keeps a copy of the command, with its arguments.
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

    /// Calls `visit` with the nodes of each level in turn, and `barrier` between those calls.
    void for_levels(const auto& barrier, const auto& visit) const {
        for (const std::vector<std::size_t>& level : levels_) {
            if (&level != levels_.data()) {
                barrier();
            }
            visit(std::span(level));
        }
    }

    void for_nodes(const auto& barrier, const auto& visit) const {
        for_levels(barrier, [&](std::span<const std::size_t> level) {
            std::ranges::for_each(level, visit);
        });
    }

private:
    struct StoredCommand {
        Command command;
        std::vector<std::byte> block;
        std::vector<DriverArgument> operands;
    };

    std::vector<StoredCommand> nodes_;
    std::vector<std::vector<std::size_t>> levels_;
};

}  // namespace weft::detail
