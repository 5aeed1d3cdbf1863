// The halos of a `Field` on a grid of ranks. A rank packs a strip for each of its up to 26
// neighbours, so edges and corners arrive in the same round as faces.
#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include <weft/mpi/grid.hpp>

#include "common/errors.hpp"
#include "mpi/halos/halo_edges.hpp"
#include "mpi/started_call.hpp"

namespace weft::detail::messaging {
namespace {

constexpr const char* operation = "exchange_halos";

struct Strip {
    int neighbour;
    int side;
    /// A part of the field, and dense copies of what is sent and of what arrives for that part.
    FieldState halo;
    FieldState sent;
    FieldState received;
};

class GridExchange {
public:
    /// It packs what this rank sends. An error waits for `move`, which tells the other ranks.
    GridExchange(const Decomposition& cut, int rank, const FieldState& field,
                 const ElementType& type, mpi::Integer width)
        : cut_(cut),
          place_(cut.coordinates_of(rank)),
          field_(field),
          element_size_(type.size),
          leading_(field.rank - cut.axes),
          signature_{CollectiveSignature::Collective::grid_halos, 0, 0, TypeSignature(type)} {
        failure_.attempt([&] {
            lending::check(operation, field.buffer.range());
            check_extents(checked_width(width));
            stream_.emplace(device_of(field.buffer.range())).run([&] { pack(); });
        });
    }

    void move(const RankGroup& group) {
        const auto swap = [&] {
            const CallGuard call(operation, group);
            std::vector<HaloEdge> edges;
            failure_.attempt([&] {
                edges.reserve(strips_.size());
                for (const Strip& strip : strips_) {
                    edges.emplace_back(call, strip.sent.buffer.range(),
                                       strip.received.buffer.range(), strip.neighbour, strip.side,
                                       sides() - 1 - strip.side);
                }
            });
            swap_edges(call, signature_, failure_, edges, longest_);
        };
        stream_ ? stream_->run(swap) : swap();
    }

    void unpack() const {
        for (const Strip& strip : strips_) {
            copy_field(operation, strip.halo, strip.received, element_size_);
        }
    }

private:
    /// A side has a digit in base 3 for each axis: 0 backwards, 1 neither, and 2 forwards.
    int sides() const { return std::array{1, 3, 9, 27}.at(cut_.axes); }

    std::ptrdiff_t owned(std::size_t axis) const {
        return cut_.start(axis, place_[axis] + 1) - cut_.start(axis, place_[axis]);
    }

    /// Also finds what all ranks must agree on.
    void check_extents(double width) {
        std::vector<std::ptrdiff_t> expected(field_.axes.begin(), field_.axes.begin() + leading_);
        std::string layout = fmt::format("{}", fmt::join(expected, " "));
        // A strip is at most the largest block, cut to the width along its shortest axis.
        std::size_t cells = Shape(expected).elements();
        std::ptrdiff_t shortest = PTRDIFF_MAX;
        for (std::size_t axis = 0; axis < cut_.axes; ++axis) {
            const std::ptrdiff_t least = cut_.extents[axis] / cut_.ranks[axis];
            if (width > static_cast<double>(least)) {
                fail<InvalidArgument>(
                    "exchange_halos: the width is {}, but some block has only {} cells on axis {}",
                    width, least, axis);
            }
            expected.push_back(owned(axis) + 2 * static_cast<std::ptrdiff_t>(width));
            layout += fmt::format(", {} {} {}", cut_.extents[axis], cut_.ranks[axis],
                                  cut_.is_periodic[axis]);
            cells *= cut_.start(axis, 1);
            shortest = std::min(shortest, cut_.start(axis, 1));
        }
        if (const auto given = field_.used_axes().first(field_.rank);
            !std::ranges::equal(given, expected)) {
            fail<InvalidArgument>(
                "exchange_halos: expected a field of ({}), which is this rank's block with a halo "
                "of {}, and got one of ({})",
                fmt::join(expected, ", "), width, fmt::join(given, ", "));
        }
        width_ = static_cast<std::ptrdiff_t>(width);
        longest_ = cells / shortest * width_ * element_size_;
        signature_.count = width_;
        signature_.layout = std::hash<std::string>()(layout);
    }

    void pack() {
        for (int side = 0; side < sides(); ++side) {
            if (side != sides() / 2) {
                pack(side);
            }
        }
    }

    /// It does nothing beyond an open boundary.
    void pack(int side) {
        FieldState own = field_;
        FieldState halo = field_;
        std::ptrdiff_t neighbour = 0;
        for (std::size_t axis = 0, digits = side; axis < cut_.axes; ++axis, digits /= 3) {
            const std::size_t digit = digits % 3;
            const std::ptrdiff_t count = cut_.ranks[axis];
            const std::ptrdiff_t next = place_[axis] + static_cast<std::ptrdiff_t>(digit) - 1;
            if ((next < 0 || next == count) && !cut_.is_periodic[axis]) {
                return;
            }
            neighbour = neighbour * count + (next + count) % count;
            const std::ptrdiff_t cells = owned(axis);
            const std::ptrdiff_t length = digit == 1 ? cells : width_;
            const auto narrow = [&](FieldState& part, std::ptrdiff_t begin) {
                part =
                    slice_field(part, element_size_, static_cast<std::ptrdiff_t>(leading_ + axis),
                                begin, begin + length);
            };
            narrow(own, std::array{width_, width_, cells}[digit]);
            narrow(halo, std::array<std::ptrdiff_t, 3>{0, width_, width_ + cells}[digit]);
        }
        const auto dense = [&] {
            return make_field(own.used_axes().first(own.rank), element_size_, stream_->device());
        };
        strips_.push_back({static_cast<int>(neighbour), side, halo, dense(), dense()});
        copy_field(operation, strips_.back().sent, own, element_size_);
    }

    Decomposition cut_;
    Decomposition::PerAxis place_;
    FieldState field_;
    std::size_t element_size_;
    /// How many of the field's axes come before the grid's.
    std::size_t leading_;
    CollectiveSignature signature_;
    DeferredError failure_;
    std::ptrdiff_t width_ = 0;
    std::size_t longest_ = 0;
    /// The strips' own, so that they wait for nothing that the program launches later.
    std::optional<Stream> stream_;
    std::vector<Strip> strips_;
};

}  // namespace

mpi::Request Decomposition::exchange_halos(const mpi::Communicator& world, const FieldState& field,
                                           const ElementType& type, mpi::Integer width,
                                           bool overlaps) const {
    const auto exchange = std::make_shared<GridExchange>(*this, world.rank(), field, type, width);
    const auto move = [exchange, group = world.group_] {
        exchange->move(*group);
        return mpi::no_rank;
    };
    return start_call(world.group_, overlaps, move, [exchange] { exchange->unpack(); });
}

}  // namespace weft::detail::messaging
