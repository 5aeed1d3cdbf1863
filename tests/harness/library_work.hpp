// Launches the library's kernels on the current device, for tests that look at how those compile.
// No result means anything.
#pragma once

#include <weft/weft.hpp>

namespace weft::test {

inline Array unset_array(const Shape& shape, DType dtype = DType::f32) {
    return Array(ArrayDescriptor{dtype, shape});
}

inline void launch_array_kernels() {
    for (const DType dtype : {DType::u8, DType::f16, DType::f32, DType::i64}) {
        const Array x = unset_array({200, 200}, dtype);
        const Array y = unset_array({200, 200}, dtype);
        where(x < y, x * y, maximum(x, y) + 1).eval();
        (x.transpose() + y.transpose() + unset_array({200, 200}, dtype).transpose() + x).eval();
        sum(x);
        max(x, 0);
        argmax(x, 1);
    }
    const Array x = unset_array({64, 5000});
    (tanh(x) + exp(x) * sin(x) - pow(x, x) / sqrt(x) + log(x)).astype(DType::bf16).eval();
    (unset_array({99}, DType::i32) % unset_array({99}, DType::i32)).eval();
    softmax(x).eval();
    softmax(unset_array({64, 100})).eval();
    var(x, 1).eval();
    random::normal({1000}, 1).eval();
    (unset_array({1000}, DType::u8) / 255).eval();
    mean(x > 0).eval();
}

inline void launch_algorithm_kernels() {
    for (const DType dtype : {DType::u8, DType::f32, DType::i64}) {
        for (const std::size_t length : {100, 3'000'000}) {
            (void)argsort(unset_array({length}, dtype));
            (void)cumsum(unset_array({length}, dtype));
        }
    }
    (void)sort(unset_array({3'000'000}, DType::u32));
    for (const DType dtype : {DType::f16, DType::f32, DType::i64}) {
        for (const std::size_t rows : {1, 40, 1024}) {
            matmul(unset_array({rows, 1024}, dtype), unset_array({1024, 1024}, dtype)).eval();
        }
    }
    for (const std::size_t bins : {256, 100'000}) {
        (void)histogram(Vec<int>::uninitialized(1'000'000), bins, 0, 1'000'000);
    }
}

inline void launch_primitive_kernels() {
    for (const std::size_t channels : {1, 3, 4}) {
        const Array picture = unset_array({300, 300, channels});
        (void)image::median(picture, 8);
        (void)image::median(picture, 15);
        (void)image::convolve(picture, unset_array({17, 13}));
        for (const int size : {33, 43, 65, 99}) {
            (void)image::box_blur(picture, size);
        }
    }
    const Array x = unset_array({8, 128, 28, 28}, DType::f16);
    nn::conv2d(x, unset_array({128, 128, 3, 3}, DType::f16)).eval();
    const Array heads = unset_array({2, 4, 300, 64}, DType::f16);
    nn::attention(heads, heads, heads, {.causal = true}).eval();
    nn::max_pool2d(x, 2).eval();
    nn::layer_norm(unset_array({64, 4096}), {4096}).eval();
    const ray::Bvh bvh(unset_array({999, 3}), unset_array({5000, 3}, DType::i32));
    (void)ray::closest_hit(bvh, unset_array({99, 3}), unset_array({99, 3}));
}

}  // namespace weft::test
