// Software pipelining. Tile memory holds a ring of stages for each of a loop's staged loads. While
// an iteration multiplies what is in its own stage, later iterations' loads are on their way.
#pragma once

#include <memory>

#include "compiler/passes/matrices/emission/views.hpp"
#include "compiler/passes/matrices/planning/storage.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail::ir {

/// What a ring is told of the kernel that is being lowered.
struct RingContext {
    const Kernel& source;
    const MatrixStorage& storage;
    FragmentBuilder& f;
    /// The builder's value for each of the source's scalars.
    std::span<const Value> emitted;
    /// The fragment of an array, whose matrices have that type.
    std::function<Fragment(std::uint32_t array, const MatrixAttributes& type)> fragment;
};

/// Tile memory for `stages` of a load. The factor is in the first.
StagedFactor allocate_stages(Builder& b, const StagedLoad& load, unsigned stages);

/// The lowering calls these in order, as it passes through the loop.
class Ring : NonCopyable {
public:
    virtual ~Ring() = default;

    virtual void enter() = 0;
    virtual void begin_iteration() = 0;
    /// Before each instruction of the body, and before its end. Some may be passed over.
    virtual void reach(Value /*instruction*/) {}
    /// A `wgmma` has started, which leaves the threads time for other work.
    virtual void use_idle_time(Value /*product*/) {}
    /// Whether the ring itself waits for a `wgmma` that has started.
    virtual bool waits_for(Value /*product*/) const { return false; }
    /// Whether a `wgmma` adds to the sums of one that may still be running.
    virtual bool chains(Value /*product*/) const { return false; }
    virtual void leave() {}

    /// Where one of its loads lies in this iteration.
    virtual StagedFactor current(Value load) const = 0;
};

/// A ring that the tile's own threads fill.
std::unique_ptr<Ring> make_ring(const RingContext& context, Value loop);

}  // namespace weft::detail::ir
