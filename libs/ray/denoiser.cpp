#include <weft/ray_denoiser.hpp>

#include <cmath>
#include <utility>

#include <weft/custom_ops.hpp>
#include <weft/launch.hpp>

#include "common/errors.hpp"
#include "ray/denoiser_kernels.hpp"

namespace weft::ray {
namespace {

constexpr std::size_t max_pixels = std::size_t{1} << 28;
constexpr int max_passes = 10;

void check_option(const char* name, double value, double least, double most) {
    if (!(value >= least && value <= most)) {
        fail<InvalidArgument>("ray::Denoiser: expected {} from {} to {}, got {}", name, least, most,
                              value);
    }
}

std::size_t checked_pixels(std::size_t height, std::size_t width, const DenoiserOptions& options) {
    if (height > max_pixels || width > max_pixels || height * width > max_pixels) {
        fail<InvalidArgument>("ray::Denoiser: a frame of {} x {} has over 2^28 pixels", height,
                              width);
    }
    check_option("depth_sigma", options.depth_sigma, 0, 1e6);
    check_option("normal_power", options.normal_power, 0, 1e6);
    check_option("luminance_sigma", options.luminance_sigma, 0, 1e6);
    check_option("blend", options.blend, 1e-5, 1);
    check_option("passes", options.passes, 0, max_passes);
    check_option("depth_tolerance", options.depth_tolerance, 0, 1e6);
    return height * width;
}

void check_frame(const NoisyFrame& frame, std::size_t height, std::size_t width, Device device) {
    const auto check = [&](const char* name, const Array& array, const Shape& shape,
                           const char* advice = "") {
        if (array.descriptor() != ArrayDescriptor(DType::f32, shape)) {
            fail<InvalidArgument>(
                "ray::Denoiser: expected {} to be f32 of shape {}, got {} of {}{}", name,
                to_string(shape), to_string(array.dtype()), to_string(array.shape()), advice);
        }
        if (array.device() != device) {
            fail<InvalidArgument>("ray::Denoiser: expected {} on its own device, {}, got {}", name,
                                  device.id(), array.device().id());
        }
    };
    const Shape triples{height, width, 3};
    check("color", frame.color, triples, ". Frames of another size need a new denoiser");
    check("albedo", frame.albedo, triples);
    check("depth", frame.depth, {height, width});
    check("normal", frame.normal, triples);
    const bool moves_in_depth = frame.motion.shape() == triples;
    check("motion", frame.motion, moves_in_depth ? triples : Shape{height, width, 2},
          ". Its last axis may be 2 or 3");
}

}  // namespace

Denoiser::Denoiser(std::size_t height, std::size_t width, const DenoiserOptions& options,
                   Device device)
    : height_(height),
      width_(width),
      options_(options),
      surfaces_(checked_pixels(height, width, options), device),
      light_(surfaces_.size(), device),
      statistics_(surfaces_.size(), device),
      ages_(surfaces_.size(), device) {}

Array Denoiser::operator()(const NoisyFrame& frame) {
    namespace steps = detail::ray;
    const Device device = ages_.device();
    check_frame(frame, height_, width_, device);
    const Space pixels(width_, height_);
    const auto quads = [&] { return Quads::uninitialized(height_ * width_, device); };
    const auto floats = [&] { return Vec<float>::uninitialized(height_ * width_, device); };

    Quads surfaces = quads();
    Vec<float> slopes = floats();
    Quads samples = quads();
    launch<steps::demodulate>(pixels, frame.color, frame.albedo, frame.depth, frame.normal,
                              surfaces, slopes, samples);
    Quads light = quads();
    Quads statistics = quads();
    Vec<float> ages = floats();
    launch<steps::accumulate>(pixels, surfaces, slopes, samples, frame.motion, surfaces_, light_,
                              statistics_, ages_, options_, light, statistics, ages);

    // The first pass's result is the next frame's history. The later ones take turns in two
    // buffers.
    Quads kept = quads();
    const Quads* latest = &light;
    for (int pass = 0; pass < options_.passes; ++pass) {
        Quads& next = pass == 0 ? kept : pass % 2 == 1 ? light : samples;
        launch<steps::blur>(pixels, surfaces, slopes, *latest, 1 << pass, options_, next);
        latest = &next;
    }
    const Array out({DType::f32, {height_, width_, 3}}, device);
    launch<steps::modulate>(pixels, surfaces, *latest, frame.color, frame.albedo, out);

    surfaces_ = std::move(surfaces);
    light_ = std::move(options_.passes > 0 ? kept : light);
    statistics_ = std::move(statistics);
    ages_ = std::move(ages);
    return out;
}

void Denoiser::reset() { ages_.fill(0); }

}  // namespace weft::ray
