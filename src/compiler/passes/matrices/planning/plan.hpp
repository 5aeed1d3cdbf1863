// The choices that `lower_matrices` makes for a whole kernel, before it emits any code.
#pragma once

#include <map>
#include <set>

#include "compiler/passes/matrices/planning/products.hpp"
#include "compiler/passes/matrices/planning/staging.hpp"

namespace weft::detail::ir {

/// How a staged load gets to tile memory. A load that suits one method suits those before it.
enum class CopyMethod : std::uint8_t { through_registers, asynchronous, copy_engine };

struct StagedLoad {
    /// If the view is column-major, what is stored is the load's transpose.
    FactorShape shape;
    LoadFacts facts;
    CopyMethod copy;
};

/// The loads that a loop starts some iterations ahead.
struct RingPlan {
    std::vector<Value> loads;
    CopyMethod copy = CopyMethod::copy_engine;
    /// How many iterations' worth of them tile memory holds.
    unsigned stages = 1;
};

struct MatrixPlan {
    /// `facts` has one for each `matrix_load`. The target's tile memory is what the kernel can
    /// spare. `is_guarded` says whether the launch has guards.
    MatrixPlan(const Kernel& kernel, const TileLayout& tile, const MatrixTarget& device,
               std::span<const LoadFacts> facts, unsigned lanes, bool is_guarded);

    /// Whether a product's first factor goes from a thread's slots straight to the matrix units.
    bool feeds_from_slots(const MatrixAttributes& factor) const;

    /// How a factor from the threads' slots lies in tile memory, for the matrix units.
    FactorShape shape_for_units(const MatrixAttributes& factor) const;

    /// Whether a load is moved once into registers of cooperative matrices, and how each part of it
    /// lies in tile memory on the way there.
    bool keeps_in_registers(Value load) const {
        return target.method == MatrixMethod::cooperative && !on_units.empty() &&
               kept_in_slots.contains(load);
    }
    FactorShape shape_for_keeping(MatrixAttributes factor) const;

    /// The loads that the copy engine makes.
    std::set<Value> engine_loads() const;
    bool is_in_ring(Value load) const;

    MatrixTarget target;
    unsigned subgroup_size;
    MatrixTypes types;
    MatrixLayout layout;
    /// The products that run on matrix units, and those of them that are `wgmma`.
    std::set<Value> on_units;
    std::set<Value> by_wgmma;
    /// See `find_staged`.
    std::set<Value> staged;
    std::map<Value, StagedLoad> loads;
    /// The first factors that could be staged, but stay in slots to spare tile memory.
    std::set<Value> kept_in_slots;
    /// For each loop that has one.
    std::map<Value, RingPlan> rings;
    /// Whether to hold a thread to the registers that let two tiles share a compute unit.
    bool wants_two_tiles = false;
    /// The most tile memory that one exchange between threads may use.
    std::size_t exchange_bytes = 0;
    /// Whether the slots are few enough for registers, which takes unrolling the loops over them.
    bool in_registers = false;
};

}  // namespace weft::detail::ir
