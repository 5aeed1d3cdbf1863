// Random arrays. Each element depends only on the seed and on its row-major position, through
// Philox4x32-10, so every device gives the same stream. They are deferred, and fuse.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/array.hpp>

namespace weft::detail {

/// Throws `InvalidArgument` unless `seed` is a whole number that 64 bits hold.
std::uint64_t whole_seed(double seed);

}  // namespace weft::detail

namespace weft::random {

/// Floats in [0, 1), the same bits on every device.
Array uniform(const Shape& shape, std::uint64_t seed, DType dtype = DType::f32,
              Device device = Device::current());

/// Floats of mean 0 and variance 1, the same on every device but for the rounding of `log` and
/// `cos`.
Array normal(const Shape& shape, std::uint64_t seed, DType dtype = DType::f32,
             Device device = Device::current());

/// The same with a seed such as `1e6`. One with a fraction is an `InvalidArgument`, since cutting
/// that off would give different seeds one stream.
Array uniform(const Shape& shape, std::floating_point auto seed, DType dtype = DType::f32,
              Device device = Device::current()) {
    return uniform(shape, detail::whole_seed(seed), dtype, device);
}

Array normal(const Shape& shape, std::floating_point auto seed, DType dtype = DType::f32,
             Device device = Device::current()) {
    return normal(shape, detail::whole_seed(seed), dtype, device);
}

}  // namespace weft::random
