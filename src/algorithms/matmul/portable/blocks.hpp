// Products and convolutions on tile matrices. A tile sums one split of one block of the output.
#pragma once

#include <utility>

#include <weft/detail/arithmetic.hpp>
#include <weft/tile_matrix.hpp>

#include "algorithms/matmul/portable/plan.hpp"

namespace weft::detail::matmul {

/// The sides of a tile's block, and how much of the inner dimension it takes at a time.
struct BlockSides {
    std::size_t rows;
    std::size_t columns;
    std::size_t depth;
};

/// The kernel of a GPU's common products has their element type. The one for all others reads
/// whichever dtype it is told, and converts that to the sums'.
template <class Sum>
struct AnyElement {};

template <class Element>
struct SumOf {
    using Type = std::conditional_t<std::is_integral_v<Element>, std::uint32_t, MatrixSum<Element>>;
};
template <class Sum>
struct SumOf<AnyElement<Sum>> {
    using Type = Sum;
};

/// Tile matrices hold signed integers, and wrap them as unsigned ones do.
template <class T>
using InMatrix =
    std::conditional_t<std::is_same_v<std::remove_const_t<T>, std::uint32_t>,
                       std::conditional_t<std::is_const_v<T>, const std::int32_t, std::int32_t>, T>;

template <class Element, BlockSides Sides>
class BlockProduct {
    using Sum = typename SumOf<Element>::Type;
    using Sums = TileMatrix<InMatrix<Sum>, Sides.rows, Sides.columns>;
    static constexpr bool is_typed = !std::is_same_v<Element, AnyElement<Sum>>;

public:
    /// Tiles go down a band of blocks before they go across, so that those which run together share
    /// their operands in the cache.
    BlockProduct(const TileThread& thread, const GemmPlan<Sum>& plan, Formats formats)
        : t_(thread), plan_(plan), formats_(formats) {
        constexpr unsigned band = 16;
        const auto rows = static_cast<unsigned>(divide_up(plan.sizes.m, Sides.rows));
        const auto columns = static_cast<unsigned>(divide_up(plan.sizes.n, Sides.columns));
        const auto tile = static_cast<unsigned>(thread.tile_x());
        const unsigned number = tile % (rows * columns);
        const unsigned top = number / (band * columns) * band;
        const unsigned height = lesser(rows - top, band);
        batch_ = tile / (rows * columns);
        // These divide, and a loop that did so could start no load early.
        a_ = plan.a.in_batch(plan.sizes, batch_);
        b_ = plan.b.in_batch(plan.sizes, batch_);
        row_ = (top + (number - top * columns) % height) * Sides.rows;
        column_ = (number - top * columns) / height * Sides.columns;
        begin_ = thread.tile_y() * plan.split_length;
        end_ = lesser(plan.sizes.k, begin_ + plan.split_length);
    }

    Sums multiply(Bytes a, Bytes b) const {
        Sums sums(t_, 0);
        std::size_t k = begin_;
        do {
            const auto left =
                load<Sides.rows, Sides.depth>(a, a_, plan_.sizes.m, plan_.sizes.k, row_, k);
            sums = multiply_add(left, right(b, k), sums);
        } while ((k += Sides.depth) < end_);
        return sums;
    }

    /// The same where `a` holds pixels. A GPU gathers the next windows while it multiplies these.
    Sums convolve(Bytes a, Bytes b) const {
        Sums sums(t_, 0);
        const Corners corners = find_corners();
        std::size_t k = begin_;
        if constexpr (is_typed) {
            auto next = gather(a, corners, k);
            do {
                const auto filters = right(b, k);
                const auto windows = std::exchange(next, gather(a, corners, k + Sides.depth));
                sums = multiply_add(windows, filters, sums);
            } while ((k += Sides.depth) < end_);
        } else {
            do {
                sums = multiply_add(gather(a, corners, k), right(b, k), sums);
            } while ((k += Sides.depth) < end_);
        }
        return sums;
    }

    /// Writes `alpha * sums + beta * c`, and what a fused epilogue makes of that.
    void finish(const Sums& sums, Bytes c, std::span<std::byte> out,
                std::span<std::byte> result) const {
        with_elements<Sum>(out, formats_.output, [&]<class T>(T* elements) {
            const auto target = outputs(elements + t_.tile_y() * plan_.sizes.outputs(), plan_.out);
            const auto scaled = sums * plan_.alpha;
            const auto plus = [&](const auto& addend) {
                const auto terms = t_.load<Sides.rows, Sides.columns>(addend, row_, column_);
                return scaled + terms.template astype<InMatrix<Sum>>() * plan_.beta;
            };
            const Sums total = formats_.addend == Addend::none ? scaled
                               : formats_.addend == Addend::in_place
                                   ? plus(target)
                                   : plus(outputs(reinterpret_cast<const T*>(c.data()), plan_.c));
            const auto product = total.template astype<InMatrix<T>>();
            if (formats_.writes_product) {
                t_.store(target, row_, column_, product);
            }
            if constexpr (ShortFloat<Element>) {
                with_results(result, formats_, [&]<class Result>(Result* results) {
                    const auto finished = product.map_indexed([&](T value, int row, int column) {
                        return run_epilogue<Result>(value, batch_,
                                                    lesser(row_ + row, plan_.sizes.m - 1),
                                                    lesser(column_ + column, plan_.sizes.n - 1));
                    });
                    t_.store(outputs(results, plan_.result), row_, column_, finished);
                });
            }
        });
    }

private:
    template <class T>
    View<InMatrix<T>, 2> view(T* elements, const Matrix& matrix, std::size_t rows,
                              std::size_t columns) const {
        return ViewAccess::vetted(View<InMatrix<T>, 2>(
            reinterpret_cast<InMatrix<T>*>(elements + matrix.origin), {rows, columns},
            {static_cast<std::ptrdiff_t>(matrix.row), static_cast<std::ptrdiff_t>(matrix.column)}));
    }

    template <class T>
    auto outputs(T* elements, const Matrix& matrix) const {
        return view(elements, matrix.in_batch(plan_.sizes, batch_), plan_.sizes.m, plan_.sizes.n);
    }

    /// The factor that `read` makes from a pointer to an operand's elements.
    template <std::size_t Rows, std::size_t Columns>
    auto factor(Bytes bytes, const auto& read) const {
        if constexpr (is_typed) {
            return read(reinterpret_cast<const Element*>(bytes.data()));
        } else {
            TileMatrix<InMatrix<Sum>, Rows, Columns> converted(t_, 0);
            with_elements<Sum>(bytes, formats_.input, [&](const auto* elements) {
                converted = read(elements).template astype<InMatrix<Sum>>();
            });
            return converted;
        }
    }

    template <std::size_t Rows, std::size_t Columns>
    auto load(Bytes bytes, const Matrix& matrix, std::size_t rows, std::size_t columns,
              std::size_t row, std::size_t column) const {
        return factor<Rows, Columns>(bytes, [&](const auto* elements) {
            return t_.load<Rows, Columns>(view(elements, matrix, rows, columns), row, column);
        });
    }

    auto right(Bytes b, std::size_t k) const {
        return load<Sides.depth, Sides.columns>(b, b_, plan_.sizes.k, plan_.sizes.n, k, column_);
    }

    /// The windows of the block's rows. Those past the end repeat the last.
    struct Corners {
        TileMatrix<std::int32_t, Sides.rows, 1> pixel;
        TileMatrix<std::int32_t, Sides.rows, 1> y;
        TileMatrix<std::int32_t, Sides.rows, 1> x;
    };

    Corners find_corners() const {
        const auto each = [&](const auto& part) {
            return t_.load<Sides.rows, 1>([&](int row, int /*column*/) {
                const auto window = static_cast<unsigned>(lesser(row_ + row, plan_.sizes.m - 1));
                return static_cast<std::int32_t>(part(plan_.patches.corner(window)));
            });
        };
        return {each([&](Corner corner) { return plan_.patches.pixel(corner); }),
                each([](Corner corner) { return corner.y; }),
                each([](Corner corner) { return corner.x; })};
    }

    /// A block of the im2col matrix.
    auto gather(Bytes a, const Corners& corners, std::size_t k) const {
        const Patches& patches = plan_.patches;
        const auto first = static_cast<unsigned>(k);
        const auto columns =
            t_.load<1, Sides.depth>([](int /*row*/, int column) { return column; });
        return factor<Sides.rows, Sides.depth>(a, [&]<class T>(const T* elements) {
            const auto read = [&](unsigned pixel, unsigned y, unsigned x, unsigned column) {
                const unsigned within = formats_.has_whole_taps ? column : 0;
                const Tap tap = plan_.taps.at(patches, first + column - within);
                // With no branch around the load, those of many elements overlap.
                const bool exists = patches.has_pixel({0, y, x}, tap);
                const std::size_t index = exists ? pixel + patches.distance(tap) : 0;
                const T element = elements[a_.origin + tap.channel + within +
                                           index * static_cast<unsigned>(a_.row)];
                return exists ? element : T(0);
            };
            return map(read, corners.pixel, corners.y, corners.x, columns);
        });
    }

    const TileThread& t_;
    const GemmPlan<Sum>& plan_;
    Formats formats_;
    std::size_t batch_;
    Matrix a_;
    Matrix b_;
    std::size_t row_;
    std::size_t column_;
    /// Of its split of the inner dimension.
    std::size_t begin_;
    std::size_t end_;
};

template <class Element, BlockSides Sides>
WEFT_GPU_KERNEL void multiply_blocks(const TileThread& thread, std::span<std::byte> result, Bytes a,
                                     Bytes b, Bytes c, std::span<std::byte> out,
                                     const GemmPlan<typename SumOf<Element>::Type>& plan,
                                     Formats formats) {
    const BlockProduct<Element, Sides> block(thread, plan, formats);
    block.finish(block.multiply(a, b), c, out, result);
}

template <class Element, BlockSides Sides>
WEFT_GPU_KERNEL void convolve_blocks(const TileThread& thread, std::span<std::byte> result, Bytes a,
                                     Bytes b, Bytes c, std::span<std::byte> out,
                                     const GemmPlan<float>& plan, Formats formats) {
    const BlockProduct<Element, Sides> block(thread, plan, formats);
    block.finish(block.convolve(a, b), c, out, result);
}

/// These two also have code for the cpu device.
inline constexpr BlockSides any_sides{64, 64, 64};

template <class Sum>
void multiply_any_blocks(const TileThread& thread, std::span<std::byte> result, Bytes a, Bytes b,
                         Bytes c, std::span<std::byte> out, const GemmPlan<Sum>& plan,
                         Formats formats) {
    const BlockProduct<AnyElement<Sum>, any_sides> block(thread, plan, formats);
    block.finish(block.multiply(a, b), c, out, result);
}

inline void convolve_any_blocks(const TileThread& thread, std::span<std::byte> result, Bytes a,
                                Bytes b, Bytes c, std::span<std::byte> out,
                                const GemmPlan<float>& plan, Formats formats) {
    const BlockProduct<AnyElement<float>, any_sides> block(thread, plan, formats);
    block.finish(block.convolve(a, b), c, out, result);
}

}  // namespace weft::detail::matmul
