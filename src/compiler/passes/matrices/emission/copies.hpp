// Copies a view's part to tile memory by the tile's own threads. Each window here has the stored
// orientation: its rows are the view's dense lines, if it has any.
#pragma once

#include "compiler/passes/matrices/emission/views.hpp"

namespace weft::detail::ir {

/// For an aligned view, by PTX's `cp.async`. The part is there after `commit_copies`, `wait_copies`
/// and `publish_factors`.
void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to);

/// A thread's share of a load, on its way through registers.
class HeldShare {
public:
    HeldShare(const FragmentBuilder& f, const StagedLoad& load);

    /// It uses nothing that it loads, so other work can follow while the loads are on their way.
    void fetch(const ViewWindow& from) const;
    void deposit(const StagedFactor& to) const;

private:
    Address element(Value pass, unsigned number) const;

    const FragmentBuilder* f_;
    MatrixAttributes type_;
    /// A thread takes `width_` neighbours at a time. They are 16 bytes in one vector if the view
    /// allows that. Otherwise they fill a word of tile memory, and are held in a word each.
    bool is_wide_;
    unsigned width_;
    std::uint32_t root_;
};

}  // namespace weft::detail::ir
