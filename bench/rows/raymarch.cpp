// The scene of examples/raymarch: long, divergent loops over <cmath> and GLM.
#include <cstdint>
#include <stdexcept>
#include <string>

#include <weft/weft.hpp>

#include "cuda/peers.hpp"
#include "data.hpp"
#include "raymarch/compare.hpp"
#include "raymarch/scene.hpp"
#include "trial.hpp"

namespace bench {
namespace {

void render(const weft::Thread& thread, std::uint32_t& pixel) {
    pixel = scene::pixel_at({thread.x(), thread.y()}, {thread.width(), thread.height()});
}

void run_raymarch(Trial& trial) {
    const std::size_t width = trial.scaled(1920, 2);
    const std::size_t height = trial.scaled(1080, 2);
    const weft::Space space(width, height);
    const auto native = tabulate(space.size(), [&](std::size_t i) {
        return scene::pixel_at({i % width, i / width}, {width, height});
    });
    const auto check = [&](std::span<const std::uint32_t> actual) {
        if (const auto difference = scene::compare(actual, native); !difference.is_acceptable()) {
            throw std::runtime_error(std::to_string(difference.differing) +
                                     " pixels differ from the native picture");
        }
    };

    weft::Vec<std::uint32_t> pixels(space.size());
    const std::string size = std::to_string(width) + "x" + std::to_string(height);
    trial.compare({size, 1.0 * space.size(), "Gpixel/s"}, space.size(), check,
                  weft_side(pixels, [&] { weft::launch<render>(trial.tiled(space), pixels); }),
                  cuda::if_present([&] { return cuda::raymarch(width, height); }));
}

const Row raymarch_row("raymarch", run_raymarch);

}  // namespace
}  // namespace bench
