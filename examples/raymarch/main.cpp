// Renders a scene on the best device and natively, compares the two and writes a PNG.
//
//   raymarch [picture.png]
//   raymarch --compare         only compares, and writes no file
//   raymarch --window          shows it live instead
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

#include "compare.hpp"
#include "scene.hpp"
#ifdef RAYMARCH_HAS_WINDOW
#include "viewer.hpp"
#endif

namespace {

constexpr int width = 1280;
constexpr int height = 720;

void render(const weft::Thread& thread, glm::vec3 eye, std::uint32_t& pixel) {
    pixel = scene::pixel_at({thread.x(), thread.y()}, {thread.width(), thread.height()}, eye);
}

void draw(const weft::Space& space, glm::vec3 eye, weft::Vec<std::uint32_t>& pixels) {
    weft::launch<render>(space, eye, pixels);
}

int show_in_window() {
#ifdef RAYMARCH_HAS_WINDOW
    weft::Window window("raymarch", width, height);
    viewer::watch(window, draw);
    return 0;
#else
    std::fputs("raymarch: this build has no window, which needs GLFW\n", stderr);
    return 1;
#endif
}

double milliseconds(const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    return std::chrono::duration<double, std::milli>(elapsed).count();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc > 1 && argv[1] == std::string_view("--window")) {
        return show_in_window();
    }
    const char* path = argc > 1 ? argv[1] : "raymarch.png";
    const weft::Space space(width, height);
    const weft::Device device = weft::Device::current();

    weft::Vec<std::uint32_t> picture(space.size());
    const auto launch = [&] {
        draw(space, scene::usual_eye(), picture);
        device.wait();
    };
    const double first_time = milliseconds(launch);
    const double device_time = milliseconds(launch);
    const std::vector<std::uint32_t> pixels = picture.to_vector();

    std::vector<std::uint32_t> native(space.size());
    const double native_time = milliseconds([&] {
        for (std::size_t i = 0; i < native.size(); ++i) {
            render(weft::Thread(space, i % width, i / width), scene::usual_eye(), native[i]);
        }
    });

    const scene::Difference difference = scene::compare(pixels, native);
    std::printf("%9.2f ms  on %s (the first launch took %.0f ms)\n", device_time,
                to_string(device).c_str(), first_time);
    std::printf("%9.2f ms  as a native loop on one core, %.1f times as long\n", native_time,
                native_time / device_time);
    std::printf("%zu of %zu pixels differ by more than 2/255\n", difference.differing,
                difference.pixels);

    if (path != std::string_view("--compare")) {
        const weft::ArrayDescriptor rgba{weft::DType::u8, {height, width, 4}};
        weft::image::save(path, weft::Array::view(picture, 0, rgba));
        std::printf("wrote %s\n", path);
    }
    return difference.is_acceptable() ? 0 : 1;
} catch (const weft::Error& error) {
    std::fprintf(stderr, "raymarch: %s\n", error.what());
    return 1;
}
