// How a `Grid` cuts its box into blocks.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <weft/mpi/grid.hpp>

#include "common/errors.hpp"

namespace weft::detail::messaging {
namespace {

using PerAxis = Decomposition::PerAxis;

struct Cut {
    PerAxis ranks{};
    /// The cells on a block's faces, as a fraction of all its cells.
    double surface = 0;
};

/// The best way to share the axes from `axis` on among `size` ranks.
std::optional<Cut> best_cut(const Decomposition& box, std::size_t axis, std::ptrdiff_t size) {
    if (axis == box.axes) {
        return size == 1 ? std::optional(Cut{}) : std::nullopt;
    }
    std::optional<Cut> best;
    // Of equal cuts, the one with most ranks on the first axis has the most contiguous halos.
    for (std::ptrdiff_t count = std::min(size, box.extents[axis]); count > 0; --count) {
        if (size % count != 0 || (box.ranks[axis] != 0 && box.ranks[axis] != count)) {
            continue;
        }
        if (std::optional<Cut> cut = best_cut(box, axis + 1, size / count)) {
            cut->ranks[axis] = count;
            cut->surface += static_cast<double>(count) / static_cast<double>(box.extents[axis]);
            // Every rank must choose alike, whatever its processor's rounding.
            best = !best || cut->surface < best->surface * (1 - 1e-9) ? cut : best;
        }
    }
    return best;
}

}  // namespace

Decomposition::Decomposition(int size, std::span<const std::ptrdiff_t> box_extents,
                             std::span<const mpi::Boundary> boundaries,
                             std::span<const std::ptrdiff_t> wanted)
    : axes(box_extents.size()) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
        extents.at(axis) = box_extents[axis];
        ranks.at(axis) = wanted[axis];
        is_periodic.at(axis) = boundaries[axis] == mpi::Boundary::periodic;
    }
    const std::optional<Cut> cut = best_cut(*this, 0, size);
    if (!cut) {
        const bool is_free = std::ranges::count(wanted, 0) == std::ssize(wanted);
        fail<InvalidArgument>("Grid: {} cells can't be cut into a block for each of {} ranks{}",
                              fmt::join(box_extents, " x "), size,
                              is_free ? "" : fmt::format(", as {}", fmt::join(wanted, " x ")));
    }
    ranks = cut->ranks;
}

PerAxis Decomposition::coordinates_of(int rank) const {
    PerAxis place{};
    std::ptrdiff_t rest = rank;
    for (std::size_t axis = axes; axis-- > 0;) {
        place[axis] = rest % ranks[axis];
        rest /= ranks[axis];
    }
    if (rank < 0 || rest != 0) {
        fail<InvalidArgument>("Grid: there is no rank {}", rank);
    }
    return place;
}

std::ptrdiff_t Decomposition::start(std::size_t axis, std::ptrdiff_t coordinate) const {
    // The first blocks take one more cell each, until none is left over.
    return extents[axis] / ranks[axis] * coordinate +
           std::min(coordinate, extents[axis] % ranks[axis]);
}

void Decomposition::check_gathered(const mpi::Communicator& world, const FieldState& field,
                                   std::size_t width) const {
    const PerAxis place = coordinates_of(world.rank());
    std::vector<std::size_t> expected(axes);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        expected[axis] = start(axis, place[axis] + 1) - start(axis, place[axis]) + 2 * width;
    }
    const auto given = field.used_axes().first(field.rank);
    const bool fits =
        std::ranges::equal(given, expected, [](auto a, auto b) { return std::cmp_equal(a, b); });
    const int culprit = world.all_reduce(fits ? -1 : world.rank(), mpi::Reduction::max);
    if (!fits) {
        fail<InvalidArgument>(
            "gather: expected a field of ({}), which is this rank's block with a halo of {}, and "
            "got one of ({})",
            fmt::join(expected, ", "), width, fmt::join(given, ", "));
    }
    if (culprit >= 0) {
        fail<mpi::CommunicationError>(
            "gather: the field of rank {} is not its block with that halo", culprit);
    }
}

}  // namespace weft::detail::messaging
