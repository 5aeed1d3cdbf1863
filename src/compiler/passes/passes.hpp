// The JIT's passes, each in a file of its name in matrices/, guards/, lowering/,
// optimization/ or workarounds/. `pipeline` in specialize.cpp says in what order they run, and for
// which targets.
#pragma once

#include <cstdint>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/dead_code.hpp"
#include "compiler/passes/target.hpp"

namespace weft::detail::ir {

/// Gives a portable kernel that does the same without tile matrices, in a tile of
/// `threads_for_matrices`.
void lower_matrices(DeviceProgram& program, const Specialization& facts, unsigned subgroup_size);

/// Folds in what a launch knows: constants, the tile, tile memory, arguments that coincide, and
/// whether it has guards.
void bind_facts(Kernel& kernel, const Specialization& facts, std::uint32_t subgroup_size);

/// Keeps a thread from leaving its memory, from dividing by zero, and from looping for ever once it
/// has faulted. Even without `has_guards`, that covers what follows a fault in a cooperative
/// kernel, whose thread goes on so as to reach its barriers. Returns what it has assumed of the
/// launch, or null.
std::shared_ptr<const Assumptions> guard_accesses(Kernel& kernel, const Kernel& portable,
                                                  const Specialization& facts);

/// Raises a fault where only some threads reach an operation that is marked `may_diverge`.
void guard_barriers(Kernel& kernel, std::uint32_t subgroup_size);

/// Binds per element the captured buffers of which each thread reaches only its own element.
void bind_by_element(Kernel& kernel, const Specialization& facts);

/// In a launch that is not large, counts positions and the loops over them in 32 bits.
void narrow_counters(Kernel& kernel, const Specialization& facts);

/// Unrolls two kinds of short loop. One indexes tile memory that must be an array of one type;
/// later passes then see which accesses are neighbours. The other is marked for unrolling and
/// indexes a value argument, which then need not be spilled.
void unroll_loops(Kernel& kernel, const Language& language);

/// Cuts a kernel with more than `max_branches` into functions, which compilers build far sooner.
void outline_long_code(Kernel& kernel, std::ptrdiff_t max_branches);

/// Raises a device error in a thread whose loops the driver has ended after `limit` iterations.
void detect_truncated_loops(Kernel& kernel, std::size_t limit);

/// Turns faults and prints into writes to the buffers of report.hpp.
void lower_reports(DeviceProgram& program);

/// Maps the space onto the hardware's grid. A thread gets several elements where that pays, and
/// buffers bound per element become spans.
void place_threads(DeviceProgram& program, const Specialization& facts, const Target& target);

/// Fuses multiplications into the additions that use them, unless floats must be exact.
void contract(Kernel& kernel);

/// Replaces the arithmetic that the target lacks, or does inaccurately or slowly.
void lower_math(Kernel& kernel, const Target& target);

/// Decides where each buffer's address, count and value travels, and reads them from there.
void lay_out_arguments(DeviceProgram& program, const Target& target);

/// Splits the accesses that may be misaligned, and merges neighbours into wide ones.
void merge_accesses(Kernel& kernel);

/// In a launch that is not large, computes indices into buffers in 32 bits.
void narrow_indices(DeviceProgram& program, const Specialization& facts);

/// Replaces the atomic operations that the target lacks.
void lower_atomics(Kernel& kernel, const Target& target);

/// Computes each `double` in integers.
void emulate_doubles(DeviceProgram& program, const Target& target);

/// Where buffers are not pointer parameters, adds each one's start to its offsets.
void add_buffer_addresses(DeviceProgram& program, const Target& target);

/// Makes arrays of words from the roots that the language can't address by byte.
void index_by_words(Kernel& kernel, const Target& target);

/// Disguises the patterns that the driver's optimiser is known to get wrong.
void hide_idioms(Kernel& kernel, const Workarounds& faults);

/// Avoids the control flow that the driver is known to run wrongly.
void protect_control_flow(DeviceProgram& program, const Workarounds& faults);

// The rest are not passes, but parts of one that others use too.

/// The size of the one-dimensional tile that a kernel with tile matrices runs in.
unsigned threads_for_matrices(const Kernel& kernel, const MatrixTarget& target,
                              unsigned max_threads);

/// For a device on which a fault ends the launch at once. It takes a portable kernel, knows nothing
/// of the launch, and puts a test and a fault before each access or division that it can't prove.
/// With `versions_loops`, an innermost loop may get a second copy without them.
void guard_until_fault(Kernel& kernel, bool versions_loops);

/// Whether a launch's mistakes are to become faults.
bool has_guards(const Kernel& kernel, const Specialization& facts);

/// Whether a fault marks a mistake that Weft's own code is trusted not to make.
bool is_wefts_mistake(const Kernel& kernel, const Instruction& fault);

/// Adds a buffer to a program, and returns its root.
std::uint32_t add_buffer(DeviceProgram& program, ProgramBuffer buffer,
                         unsigned alignment = wide_bytes);

/// What a store or an atomic instruction leaves in memory that held `old`.
Value updated_value(Builder& builder, const Instruction& write, Value old);

/// Replaces the integer at `address` with `update` of it, atomically, and returns what it held.
Value compare_and_swap_loop(Builder& builder, Type word, const Address& address,
                            const std::function<Value(Value)>& update);

}  // namespace weft::detail::ir
