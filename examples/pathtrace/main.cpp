// Stands a mesh on a floor, traces paths of light through the scene, and writes a picture. With
// --frames the camera circles the mesh, and a denoiser cleans each frame.
#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>

#include <weft/image.hpp>
#include <weft/ray.hpp>
#include <weft/weft.hpp>

#include "scene.hpp"
#include "tracer.hpp"

namespace {

using glm::vec3;

constexpr const char* usage =
    "usage: pathtrace [--frames count] mesh [picture.png [samples [width]]]\n";
/// In radians.
constexpr float turn_per_frame = 0.005F;

unsigned parse_count(const char* name, const std::string& text) {
    unsigned count = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > 16384) {
        throw std::invalid_argument(name + (" must be from 1 to 16384, not " + text));
    }
    return count;
}

void show_progress(unsigned done, unsigned total) {
    const std::string bar(std::size_t{40} * done / total, '#');
    std::fprintf(stderr, "\r[%-40s] %u of %u samples%s", bar.c_str(), done, total,
                 done == total ? "\n" : "");
}

}  // namespace

int main(int argc, char** argv) try {
    std::span<char*> words(argv + 1, argc - 1);
    const bool moves = words.size() > 2 && words[0] == std::string("--frames");
    const unsigned frames = moves ? parse_count("frames", words[1]) : 1;
    words = words.subspan(moves ? 2 : 0);
    if (words.empty() || words.size() > 4 || words[0][0] == '-') {
        std::fputs(usage, stderr);
        return 2;
    }
    const char* picture = words.size() > 1 ? words[1] : "pathtrace.png";
    const unsigned samples = words.size() > 2 ? parse_count("samples", words[2]) : moves ? 1 : 64;
    const unsigned width = words.size() > 3 ? parse_count("width", words[3]) : 1024;
    const unsigned height = (3 * width + 3) / 4;

    tracer::Scene scene = tracer::read_mesh(words[0]);
    stage(scene);
    const weft::ray::Bvh bvh(weft::Array::from(scene.vertices, {-1, 3}),
                             weft::Array::from(scene.triangles, {-1, 3}));
    const weft::Vec<vec3> colours(scene.colours);

    // The camera ends where it would stand for a single picture.
    const auto camera_at = [&](int frames_to_go) {
        return tracer::Camera(turn_per_frame * static_cast<float>(-frames_to_go), width, height);
    };
    const weft::Space pixels(width, height);
    const auto trace = [&](const tracer::Camera& camera, unsigned first) {
        weft::Vec<vec3> totals(std::size_t{width} * height);
        for (unsigned sample = first; sample < first + samples; ++sample) {
            show_progress(sample, frames * samples);
            // The denoiser's guides describe only the middle of a pixel.
            weft::launch<tracer::add_sample>(pixels, bvh, colours, camera, moves ? 0.0F : 1.0F,
                                             sample, totals);
            bvh.device().wait();
        }
        return weft::Array::view(totals, 0, {weft::DType::f32, {height, width, 3}}) / samples;
    };

    weft::Array light;
    if (moves) {
        weft::ray::Denoiser denoise(height, width);
        weft::Vec<tracer::Guide> guides(std::size_t{width} * height);
        for (unsigned frame = 0; frame < frames; ++frame) {
            const auto to_go = static_cast<int>(frames - 1 - frame);
            weft::launch<tracer::find_guide>(pixels, bvh, colours, camera_at(to_go),
                                             camera_at(to_go + 1), guides);
            light = denoise(tracer::frame_of(trace(camera_at(to_go), frame * samples), guides));
        }
    } else {
        light = trace(camera_at(0), 0);
    }
    show_progress(frames * samples, frames * samples);

    const weft::Array toned = weft::power(1 - weft::exp(-light), 1 / 2.2F);
    weft::image::save(picture, weft::round(255 * toned).astype(weft::DType::u8));
    std::printf("wrote %s: %zu triangles, on %s\n", picture, bvh.size() - 1,
                to_string(bvh.device()).c_str());
} catch (const std::exception& error) {
    std::fprintf(stderr, "pathtrace: %s\n", error.what());
    return 1;
}
