// Every workaround that Weft switches on for a driver, and the drivers that get it. A back end only
// says which driver it has found. Each flag is named for the fault, and its comment says what is
// done about it.
//
// Two workarounds need no switch, since their language has only one driver or any driver takes them
// at no cost: `hypot` in targets/preambles/cuda.cuh, and the unused parameter of the probe kernels
// in backends/opencl/parameter_types.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::detail::ir {

enum class DriverId : std::uint8_t {
    /// One with no known faults, which gets no workarounds.
    other,
    nvidia_cuda,
    nvidia_opencl,
    nvidia_vulkan,
    /// PoCL, on a CPU.
    pocl,
    /// Mesa's Vulkan driver for CPUs.
    lavapipe,
    /// Any other driver of Mesa's.
    mesa,
};

/// `Workarounds{driver}` is the list for one driver.
struct Workarounds {
    DriverId driver = DriverId::other;

    // ---- All of Mesa 22's drivers, which share the NIR compiler ----

    /// It folds `x * 0` and `x + 0` even if they are `precise` or fused, and so loses NaNs and
    /// signs. `hide_idioms` hides the zero.
    bool folds_float_zeros = is_mesa();
    /// It rewrites a choice between -1.0 and a zero, or between 1.0 and -0.0, without regard to the
    /// zero's sign, even where they are the bits of integers. `hide_idioms` hides -1.0 and -0.0.
    bool confuses_chosen_zeros = is_mesa();
    /// It gets comparisons of a sign-extended number wrong, and misjudges the sign of one that was
    /// extended twice. `hide_idioms` hides the result of each extension, and the operand of each
    /// 64-bit arithmetic shift.
    bool misjudges_extended_signs = is_mesa();
    /// Its `rint` and `trunc` of a `double` are wrong on large values and on -0. `lower_math`
    /// inlines the library's.
    bool misrounds_doubles = is_mesa();

    // ---- lavapipe ----

    /// It silently ends a thread's loops after this many iterations in all.
    /// `detect_truncated_loops` makes that an error, and `DeviceProfile` tells algorithms.
    std::size_t max_loop_iterations = driver == DriverId::lavapipe ? 65535 : SIZE_MAX;
    /// It goes on overwriting what a thread loaded in a loop while its neighbours iterate, unless
    /// the value leaves the loop through a phi. `protect_control_flow` gives each loop a second
    /// exit, which makes the phis.
    bool overwrites_loop_results = driver == DriverId::lavapipe;
    /// It lets the lanes past a tile's end branch on the zeros that they load. If that takes them
    /// through more barriers than the others, their neighbours never finish.
    /// `protect_control_flow` masks those lanes off.
    bool runs_idle_lanes = driver == DriverId::lavapipe;
    /// It takes a fence for a barrier, and abandons threads that pass more of them than others.
    /// `protect_control_flow` drops fences, which is safe because this driver's atomic operations
    /// are all sequentially consistent.
    bool takes_fences_for_barriers = driver == DriverId::lavapipe;
    /// In Mesa 26 it loads from an address that all lanes share even if none is active, and so
    /// crashes on an access that a branch guards. `protect_control_flow` hides that they share it.
    bool loads_for_idle_lanes = driver == DriverId::lavapipe;

    // ---- PoCL ----

    /// Its `tgamma` of a `float` is past OpenCL's bound where the result is denormal. The preamble
    /// computes it in `double`.
    bool inaccurate_tgamma = driver == DriverId::pocl;
    /// In PoCL 7, a thread that reads tile memory before a barrier may get what is written there
    /// after it. The printer makes tile memory `volatile`.
    bool reorders_tile_accesses = driver == DriverId::pocl;
    /// It keeps the local arrays of a whole tile on one thread's stack, and crashes past its end.
    /// The back end limits them.
    bool stacks_tile_locals = driver == DriverId::pocl;
    /// Its shuffles and ballots are barriers of the whole tile, so one subgroup can't make them
    /// alone. The back end reports no subgroups.
    bool shuffles_by_barriers = driver == DriverId::pocl;
    /// In PoCL 3, after an `if` that holds barriers, all threads may take the first one's way at a
    /// later branch. `protect_control_flow` puts a barrier where the two ways meet.
    bool follows_first_thread = driver == DriverId::pocl;
    /// It takes seconds over a kernel with more branches than this, as any compiler does over a few
    /// times as many. `outline_long_code` cuts such a kernel into functions.
    std::ptrdiff_t max_branches = driver == DriverId::pocl ? 150 : 400;

    // ---- NVIDIA's driver 580 ----

    /// Given a variable that one path leaves unset, ptxas takes it to hold the other path's value
    /// on both, and drops a later computation of that value. The printer starts every variable at
    /// zero. It was seen through CUDA and OpenCL, and Vulkan has not been tried without the cure.
    bool miscompiles_unset_variables = is_nvidia();
    /// It reads a constant, `restrict` buffer through the read-only cache, even where it has merged
    /// that load with one of a written buffer. The printer leaves `restrict` off in such kernels.
    bool caches_merged_loads = driver == DriverId::nvidia_cuda || driver == DriverId::nvidia_opencl;
    /// Its `erfc` of a `float` takes twice as long as the library's, which `lower_math` inlines.
    bool slow_erfc = driver == DriverId::nvidia_opencl;
    /// It loses the device over some fills past the 2^31st word of a buffer. The back end fills a
    /// sub-buffer instead.
    bool fails_far_fills = driver == DriverId::nvidia_opencl;
    /// It fails on, or miscompiles, several integer idioms and computations on narrow loads.
    /// `hide_idioms` lists and hides them.
    bool miscompiles_integer_idioms = driver == DriverId::nvidia_vulkan;
    /// On its compute queues, its own copies and fills reach a quarter of the memory's speed, and
    /// even a tiny one between two kernels costs about 7 us. The runtime runs a kernel instead.
    bool slow_transfer_commands = driver == DriverId::nvidia_vulkan;

    // ---- Seen in LLVM, and kept for the drivers that have been tested with the cure ----

    /// Knowing that a tile's row is the upper bits of the thread's index, it folds the addresses in
    /// a row of tile memory unevenly, and then fails to merge their loads. `place_threads` hides
    /// where the row comes from.
    bool splits_row_loads = is_nvidia() || driver == DriverId::lavapipe;
    /// For AVX-512, it fuses `(a & mask) | (b & ~mask)` and a choice between that and `a` into a
    /// `vpternlog` with the wrong truth table. `hide_idioms` hides the masked operands.
    bool miscompiles_bit_merges = driver == DriverId::lavapipe || driver == DriverId::pocl;

private:
    constexpr bool is_mesa() const {
        return driver == DriverId::lavapipe || driver == DriverId::mesa;
    }
    constexpr bool is_nvidia() const {
        return driver >= DriverId::nvidia_cuda && driver <= DriverId::nvidia_vulkan;
    }
};

}  // namespace weft::detail::ir
