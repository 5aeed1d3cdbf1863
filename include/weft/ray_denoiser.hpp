// Turns frames that were traced with few samples into smooth ones.
#pragma once

#include <array>
#include <cstddef>

#include <weft/array.hpp>
#include <weft/vec.hpp>

namespace weft::ray {

/// A traced picture, and what each pixel's first ray hit. All are `f32`, with any strides.
struct NoisyFrame {
    /// Linear light, of shape (height, width, 3).
    Array color;
    /// The surface's own colour, of the same shape.
    Array albedo;
    /// The distance from the camera, of shape (height, width). It is infinite, or 0, for a miss.
    Array depth;
    /// Of shape (height, width, 3) and any length, in axes that don't turn with the camera.
    Array normal;
    /// Where the point was in the last frame, less where it is now: x and y in pixels, and
    /// optionally the depth. Its shape is (height, width, 2) or (height, width, 3).
    Array motion;
};

struct DenoiserOptions {
    /// A larger one blurs across greater steps in depth.
    float depth_sigma = 1;
    /// A larger one keeps creases and curves sharper.
    float normal_power = 128;
    /// A larger one blurs across greater steps in brightness, counted in standard deviations.
    float luminance_sigma = 4;
    /// The share of the new frame, above 0 and up to 1. The rest comes from earlier frames.
    float blend = 0.2F;
    /// Each one doubles the reach of the blur. There may be 0 to 10.
    int passes = 5;
    /// Earlier frames count only where their depth differs by less than this share.
    float depth_tolerance = 0.02F;
};

/// Spatiotemporal variance-guided filtering (Schied et al., 2017), for the frames of one camera.
class WEFT_API Denoiser {
public:
    /// Throws `InvalidArgument` for an option that is out of range, or for over 2^28 pixels.
    Denoiser(std::size_t height, std::size_t width, const DenoiserOptions& options = {},
             Device device = Device::current());

    /// Takes the next frame, and gives its colours without the noise. It doesn't wait, and can be
    /// recorded in a flow. A wrong shape, dtype or device throws `InvalidArgument`.
    Array operator()(const NoisyFrame& frame);

    /// Forgets the earlier frames, as after a cut.
    void reset();

private:
    using Quads = Vec<std::array<float, 4>>;

    std::size_t height_;
    std::size_t width_;
    DenoiserOptions options_;
    /// What the last frame left for each pixel.
    Quads surfaces_;
    Quads light_;
    Quads statistics_;
    Vec<float> ages_;
};

}  // namespace weft::ray
