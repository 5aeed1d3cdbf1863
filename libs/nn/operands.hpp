// Checks the layers' arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <weft/array.hpp>
#include <weft/checked_mode.hpp>
#include <weft/nn/spatial.hpp>

#include "nn/sliding_window.hpp"

namespace weft::nn {

/// The kernels count pixels, channels and taps in 32 bits.
inline constexpr std::int64_t max_count = std::int64_t{1} << 30;

/// A layer's name and its input, with which the other arguments must agree. What it refuses is an
/// `InvalidArgument` that names the layer and the argument.
class ArgumentChecker {
public:
    /// `x` must be `f16`, `bf16` or `f32`.
    ArgumentChecker(const char* layer, const Array& x, const char* name = "the input");

    /// `axes` names those of the input.
    void rank(std::size_t rank, const char* axes) const;
    void images() const { rank(4, "(batch, channels, height, width)"); }

    /// `array` must be one of those floats, on the input's device, and have that shape.
    void operand(const char* name, const std::optional<Array>& array, const Shape& shape) const;
    /// The same, and it must have the input's dtype.
    void factor(const char* name, const std::optional<Array>& array, const Shape& shape) const;

    /// `value` must be finite in `f32`, from `least` on and below `bound`.
    void number(const char* name, double value, double least, double bound) const;
    /// It must be 0, or a positive number that no device takes for 0.
    void epsilon(double value) const;
    void pair(const char* name, Pair value, std::int64_t least) const;
    /// The product of `extents` must be at most `max_count`.
    void count(const char* name, const Shape& extents) const;

    /// The windows on the input's images, with `channels` elements to a tap.
    SlidingWindow sliding_window(Pair window, const ConvOptions& options, std::size_t channels,
                                 bool ceil_mode = false) const;

    const char* const operation;

private:
    void is_float(const char* name, DType dtype) const;

    const char* name_;
    Shape shape_;
    DType dtype_;
    Device device_;
};

/// Whether products run on Hopper's tensor cores.
inline bool runs_wgmma(Device device) {
    const DeviceInfo& info = device.info();
    return info.profile.matrix_instructions == MatrixInstructions::wgmma &&
           info.matrix_units.active && !checked_mode();
}

}  // namespace weft::nn
