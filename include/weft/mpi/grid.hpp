#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <weft/field.hpp>
#include <weft/mpi/communicator.hpp>
#include <weft/range.hpp>

namespace weft {
namespace detail::messaging {

/// A box of cells, cut into a block for each rank. Blocks are numbered in row-major order.
class WEFT_API Decomposition {
public:
    static constexpr std::size_t max_axes = 3;
    using PerAxis = std::array<std::ptrdiff_t, max_axes>;

    /// Where `wanted` is 0, it chooses the number of ranks that makes the halos smallest.
    Decomposition(int size, std::span<const std::ptrdiff_t> box_extents,
                  std::span<const mpi::Boundary> boundaries,
                  std::span<const std::ptrdiff_t> wanted);

    PerAxis coordinates_of(int rank) const;
    /// The first cell of the block at that coordinate. One past the last block gives the extent.
    std::ptrdiff_t start(std::size_t axis, std::ptrdiff_t coordinate) const;

    mpi::Request exchange_halos(const mpi::Communicator& world, const FieldState& field,
                                const ElementType& type, mpi::Integer width, bool overlaps) const;

    /// Throws on every rank unless each one's field is its block with a halo of `width`.
    void check_gathered(const mpi::Communicator& world, const FieldState& field,
                        std::size_t width) const;

    std::size_t axes;
    PerAxis extents{};
    PerAxis ranks{};
    std::array<bool, max_axes> is_periodic{};
};

}  // namespace detail::messaging

namespace mpi {

/// A box of cells with `N` axes, shared among a grid of ranks. Each rank owns one block, and keeps
/// it in a `Field` with a halo around it: copies of the cells that its neighbours own.
template <std::size_t N>
class Grid {
    static_assert(N >= 1 && N <= 3, "weft: a Grid has 1 to 3 axes");

public:
    /// `extents` is the whole box's. `ranks` says how many share each axis; where it is 0, Weft
    /// chooses. Throws `InvalidArgument` unless every rank of `world` can have a cell.
    Grid(const Communicator& world, const detail::Bounds<N>& extents,
         const std::array<Boundary, N>& boundaries = {},
         const detail::Bounds<N>& ranks = std::array<int, N>{})
        : world_(world), cut_(world.size(), extents.values, boundaries, ranks.values) {}

    /// How many ranks share an axis.
    int ranks(std::size_t axis) const {
        detail::require_axis(axis, N);
        return static_cast<int>(cut_.ranks[axis]);
    }

    /// The cells that this rank owns, or another rank, by their indices in the whole box.
    Range<N> block() const { return block(world_.rank()); }
    Range<N> block(int rank) const {
        const auto place = cut_.coordinates_of(rank);
        return {per_axis([&](std::size_t axis) { return cut_.start(axis, place[axis]); }),
                per_axis([&](std::size_t axis) { return cut_.start(axis, place[axis] + 1); })};
    }

    /// The same cells of this rank's, by their indices in a field with a halo of `width`.
    Range<N> owned(std::size_t width) const {
        return {per_axis([&](std::size_t /*axis*/) { return width; }),
                per_axis([&](std::size_t axis) { return width + block().extent(axis); })};
    }

    /// A field for this rank's block and a halo of `width` on every side, all set to `value`.
    template <class T>
    Field<T, N> field(std::size_t width, const T& value = T()) const {
        return {per_axis([&](std::size_t axis) { return block().extent(axis) + 2 * width; }),
                value};
    }

    /// Fills the halo, with its edges and corners, from the neighbours' cells. At an open boundary
    /// it stays as it is. The field's last `N` axes are those that `field` gives; any before them,
    /// such as one of components, have no halo. Every rank must call it alike.
    template <class T, std::size_t Rank>
        requires(Rank >= N)
    void exchange_halos(const Field<T, Rank>& field, Integer width) const {
        cut_.exchange_halos(world_, field.state(), detail::element_type_of<T>(), width, false)
            .wait();
    }

    /// The same, but it goes on while the program computes.
    template <class T, std::size_t Rank>
        requires(Rank >= N)
    [[nodiscard]] Request start_halos(const Field<T, Rank>& field, Integer width) const {
        return cut_.exchange_halos(world_, field.state(), detail::element_type_of<T>(), width,
                                   true);
    }

    /// Returns the whole box on rank `root`, and an empty field on the others. Every rank must call
    /// it, with its own field, whose halo has that `width`, or they all throw.
    template <class T>
    Field<T, N> gather(const Field<T, N>& field, std::size_t width, int root = 0) const {
        cut_.check_gathered(world_, field.state(), width);
        const Field<T, N> own = part_of(field, owned(width)).copy();
        if (world_.rank() != root) {
            world_.send(own.flat(), root, max_tag);
            return {};
        }
        const auto extents = per_axis([&](std::size_t axis) { return cut_.extents[axis]; });
        const Field<T, N> whole(extents, field.device());
        for (int rank = 0; rank < world_.size(); ++rank) {
            const Field<T, N> place = part_of(whole, block(rank));
            const Field<T, N> received = rank == root ? own : place.copy();
            if (rank != root) {
                world_.receive(received.flat(), rank, max_tag);
            }
            place.copy_from(received);
        }
        return whole;
    }

private:
    static std::array<std::ptrdiff_t, N> per_axis(const auto& value_on) {
        std::array<std::ptrdiff_t, N> values{};
        for (std::size_t axis = 0; axis < N; ++axis) {
            values[axis] = static_cast<std::ptrdiff_t>(value_on(axis));
        }
        return values;
    }

    template <class T>
    static Field<T, N> part_of(Field<T, N> field, const Range<N>& cells) {
        for (std::size_t axis = 0; axis < N; ++axis) {
            field = field.slice(axis, cells.begin(axis), cells.end(axis));
        }
        return field;
    }

    Communicator world_;
    detail::messaging::Decomposition cut_;
};

}  // namespace mpi
}  // namespace weft
