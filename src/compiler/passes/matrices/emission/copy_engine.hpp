// The loads that Hopper's copy engine makes, at the word of the tile's helpers. No barrier holds
// the tile together for them. Each stage has two that count arrivals: `full` ends a phase when the
// stage's bytes have come, and `empty` when all subgroups have read them. See "Asynchronous Data
// Copies" in NVIDIA's programming guide.
#pragma once

#include "compiler/passes/device_program.hpp"
#include "compiler/passes/matrices/emission/ring.hpp"

namespace weft::detail::ir {

/// The loads that the same statement is the last to read. They share their barriers.
struct Channel {
    /// A cursor counts two laps of the stages, since a barrier tells its phases apart by their
    /// parity. This gives its stage and that parity, and moves it on.
    std::pair<Value, Value> advance(Builder& b) const;

    Value full(Builder& b, Value stage) const;
    /// There is a spare one, past the last stage's.
    Value empty(Builder& b, Value stage) const;

    std::vector<Value> loads;
    unsigned stages = 1;
    /// The start of the first statement that reads one, and the last instruction of the last.
    Value first_reader = no_value;
    Value last_reader = no_value;
    /// The address of its barriers.
    Value barriers = no_value;
    Variable cursor = 0;
};

class CopyEngine : NonCopyable {
public:
    /// Emits the start of the kernel: the helpers' whole code, and the start of a branch for the
    /// tile's own threads, which `finish` ends.
    CopyEngine(const RingContext& context, DeviceProgram& program);
    void finish() const;

    /// Waits for a load that stands in no loop.
    StagedFactor await(Value load) const;
    std::unique_ptr<Ring> make_ring(Value loop) const;

private:
    void form_channels(Value loop);
    void initialize_barriers();
    /// All threads start with this many, if a whole group of helpers is there to give most away.
    unsigned first_registers() const;
    bool trades_registers() const;
    void share_registers(bool is_helper) const;
    void run_helpers(std::vector<TensorMapSource>& maps) const;
    void start_copies(const Channel& channel, std::span<const Value> values,
                      std::vector<TensorMapSource>& maps) const;

    const RingContext context_;
    Builder& b_;
    const MatrixPlan& plan_;
    std::map<Value, StagedFactor> factors_;
    /// For each loop, or for a load that stands in none.
    std::map<Value, std::vector<Channel>> channels_;
};

std::unique_ptr<Ring> make_engine_ring(const RingContext& context, Value loop,
                                       std::span<const Channel> channels,
                                       const std::map<Value, StagedFactor>& factors);

}  // namespace weft::detail::ir
