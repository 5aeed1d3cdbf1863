// MPI leaves it undefined what happens if ranks differ about a collective call, or if one never
// makes it. So before each chunk they run an agreement: all learn whether they have made the same
// call, and whether all can go on.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/function_ref.hpp>

#include "mpi/deferred_error.hpp"
#include "mpi/group.hpp"
#include "mpi/wire_format.hpp"

namespace weft::detail::messaging {

/// What the ranks must agree on.
struct CollectiveSignature {
    enum class Collective : std::uint32_t { all_reduce, exchange_halos, grid_halos };

    bool operator==(const CollectiveSignature&) const = default;

    Collective collective;
    /// The `Reduction` or the `Boundary`.
    std::uint32_t option;
    /// The length or the width.
    std::uint64_t count;
    TypeSignature type;
    /// For a `Grid`, a hash of its box, ranks and boundaries, and of the field's other axes.
    std::uint64_t layout = 0;
};

/// The parts of a collective call. Each is given the offset of a chunk.
struct ChunkSteps {
    /// Makes the chunk ready for MPI. Every rank hears if it throws.
    FunctionRef<void(std::size_t)> prepare;
    /// It runs on every rank, or on none.
    FunctionRef<void(std::size_t)> move;
    FunctionRef<void(std::size_t)> deliver;
};

/// Moves `bytes`, with an agreement before each chunk. If the ranks differ, or one has a `failure`
/// before anything has moved, all of them throw: their own failure, or a `CommunicationError`.
void run_collective(const CallGuard& call, const CollectiveSignature& signature,
                    DeferredError& failure, std::size_t bytes, const ChunkSteps& steps);

}  // namespace weft::detail::messaging
