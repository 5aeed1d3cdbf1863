// The kernels in which a thread has one element of a product: dot products, and the reduction that
// ends split-K.
#pragma once

#include <cstddef>

#include <weft/detail/algorithms/items.hpp>
#include <weft/thread.hpp>

#include "algorithms/matmul/portable/plan.hpp"

namespace weft::detail::matmul {

struct Position {
    std::size_t batch;
    std::size_t row;
    std::size_t column;

    Position(std::size_t index, std::size_t rows, std::size_t columns)
        : batch(index / columns / rows), row(index / columns % rows), column(index % columns) {}
};

/// For vectors, tiny matrices and 64-bit integers, which tile matrices lack: a thread sums one
/// split of one element. If `interleaved`, an element's splits are neighbouring threads and take
/// its terms in turn, so that a GPU coalesces their loads.
template <class Sum>
void multiply_dots(const Thread& thread, Bytes a, Bytes b, Bytes c, std::span<std::byte> out,
                   const GemmPlan<Sum>& plan, Formats formats, bool interleaved) {
    const Sizes& sizes = plan.sizes;
    const std::size_t index = thread.index();
    const std::size_t split = interleaved ? index % plan.splits : index / sizes.outputs();
    const Position at(interleaved ? index / plan.splits : index % sizes.outputs(), sizes.m,
                      sizes.n);
    const std::size_t first = interleaved ? split : split * plan.split_length;
    const std::size_t step = interleaved ? plan.splits : 1;
    const auto count =
        static_cast<unsigned>(lesser(divide_up(sizes.k - first, step), plan.split_length));

    Sum sum = 0;
    with_elements<Sum>(a, formats.input, [&]<class T>(const T* left) {
        const T* right = reinterpret_cast<const T*>(b.data());
        std::size_t i = plan.a.start(sizes, at.batch) + at.row * plan.a.row + first * plan.a.column;
        std::size_t j =
            plan.b.start(sizes, at.batch) + at.column * plan.b.column + first * plan.b.row;
        for (unsigned done = 0; done < count; ++done) {
            sum += static_cast<Sum>(left[i]) * static_cast<Sum>(right[j]);
            i += step * plan.a.column;
            j += step * plan.b.row;
        }
    });
    LinearCombination<Sum>(plan, formats, c, out, at.batch, split).write(at.row, at.column, sum);
}

template <class Sum>
Sum add_splits(const Thread& thread, std::span<const Sum> splits) {
    Sum sum = 0;
    for (std::size_t i = thread.index(); i < splits.size(); i += thread.size()) {
        sum += splits[i];
    }
    return sum;
}

/// Ends split-K: adds up an element's partial sums in order, and writes the result.
template <class Sum>
void reduce_splits(const Thread& thread, std::span<const Sum> splits, Bytes c,
                   std::span<std::byte> out, const GemmPlan<Sum>& plan, Formats formats) {
    const Position at(thread.index(), plan.sizes.m, plan.sizes.n);
    LinearCombination<Sum>(plan, formats, c, out, at.batch, 0)
        .write(at.row, at.column, add_splits(thread, splits));
}

/// The same with a fused epilogue.
WEFT_GPU_KERNEL inline void finish_splits(const Thread& thread, std::span<std::byte> result,
                                          std::span<const float> splits, Bytes c,
                                          std::span<std::byte> out, const GemmPlan<float>& plan,
                                          Formats formats) {
    const Position at(thread.index(), plan.sizes.m, plan.sizes.n);
    const std::size_t index = plan.result.start(plan.sizes, at.batch) + at.row * plan.result.row +
                              at.column * plan.result.column;
    LinearCombination<float>(plan, formats, c, out, at.batch, 0)
        .write(at.row, at.column, add_splits(thread, splits), [&](auto product) {
            with_results(result, formats, [&]<class Result>(Result* results) {
                results[index] = run_epilogue<Result>(product, at.batch, at.row, at.column);
            });
        });
}

}  // namespace weft::detail::matmul
