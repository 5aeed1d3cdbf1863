// Independent threads that read from anywhere in a span.
#include <array>
#include <cmath>
#include <cstring>
#include <span>
#include <string>

#include <weft/weft.hpp>

#include "data.hpp"
#include "host/peers.hpp"
#include "trial.hpp"

namespace bench {
namespace {

/// One step of heat diffusion, with a fixed border.
void diffuse(const weft::Thread& thread, std::span<const float> in, float& out) {
    const std::size_t i = thread.index();
    const std::size_t width = thread.width();
    if (thread.x() == 0 || thread.y() == 0 || thread.x() == width - 1 ||
        thread.y() == thread.height() - 1) {
        out = in[i];
    } else {
        out = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

void run_stencil(Trial& trial) {
    const std::size_t extent = trial.scaled(8192, 2);
    const weft::Space space(extent, extent);
    const std::vector<float> field = random_floats(space.size(), 0, 1);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            float native = 0;
            diffuse(weft::Thread(space, i % extent, i / extent), field, native);
            return Expected{native, 3e-7};
        });
    };

    const weft::Vec<float> in(field);
    weft::Vec<float> out(space.size(), NAN);
    trial.compare({std::to_string(extent) + "^2", 8.0 * space.size(), "GB/s"}, space.size(), check,
                  weft_side(out, [&] { weft::launch<diffuse>(trial.tiled(space), in, out); }),
                  WEFT_BENCH_PEER(stencil(field, extent)));
}

struct alignas(16) Body {
    float x, y, z, mass;
};

using Acceleration = std::array<float, 3>;

void accelerate(float softening, std::span<const Body> bodies, const Body& self,
                Acceleration& acceleration) {
    Acceleration total{};
    for (const Body& other : bodies) {
        const float dx = other.x - self.x;
        const float dy = other.y - self.y;
        const float dz = other.z - self.z;
        const float inverse = 1.0F / std::sqrt(softening + dx * dx + dy * dy + dz * dz);
        const float pull = other.mass * inverse * inverse * inverse;
        total = {total[0] + pull * dx, total[1] + pull * dy, total[2] + pull * dz};
    }
    acceleration = total;
}

/// Rounding errors grow with the size of a sum's terms, which may cancel in the sum itself.
std::array<Expected, 3> exact_acceleration(double softening, std::span<const Body> bodies,
                                           const Body& self) {
    std::array<Expected, 3> total{};
    const double precision = 2e-7 * (4 + std::sqrt(bodies.size()) / 2);
    for (const Body& other : bodies) {
        const std::array<double, 3> d{other.x - self.x, other.y - self.y, other.z - self.z};
        const double square = softening + d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        const double pull = other.mass / (square * std::sqrt(square));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            total[axis].value += pull * d[axis];
            total[axis].tolerance += precision * std::abs(pull * d[axis]);
        }
    }
    return total;
}

void run_nbody(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 16, 2);
    const float softening = 1e-3F;
    const std::vector<float> numbers = random_floats(4 * count, 0, 1);
    std::vector<Body> cloud(count);
    std::memcpy(cloud.data(), numbers.data(), count * sizeof(Body));
    const auto exact = tabulate(
        count, [&](std::size_t i) { return exact_acceleration(softening, cloud, cloud[i]); });
    const auto check = [&](std::span<const Acceleration> actual) {
        const std::span components(actual[0].data(), 3 * count);
        check_each(components, [&](std::size_t i) { return exact[i / 3][i % 3]; });
    };

    const weft::Vec<Body> bodies(cloud);
    weft::Vec<Acceleration> out(count, Acceleration{NAN, NAN, NAN});
    const auto launch = [&] {
        weft::launch<accelerate>(trial.tiled(count), softening, bodies, bodies, out);
    };
    trial.compare({std::to_string(count), 1.0 * count * count, "Gpair/s"}, count, check,
                  weft_side(out, launch), WEFT_BENCH_PEER(nbody(numbers, softening)));
}

const Row stencil_row("stencil", run_stencil);
const Row nbody_row("n-body", run_nbody);

}  // namespace
}  // namespace bench
