// A fluid flows past a cylinder, and sheds a street of vortices. This is the lattice-Boltzmann
// method on nine directions (D2Q9), with one relaxation time (BGK).
//
//   lattice_boltzmann [picture.png [steps]]
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <utility>

#include <weft/weft.hpp>

namespace {

// Lengths are in cells, and times in steps.
constexpr int rows = 200;
constexpr int columns = 640;
constexpr float radius = 20;
constexpr float inflow = 0.1F;
constexpr float reynolds_number = 140;
constexpr float viscosity = inflow * 2 * radius / reynolds_number;
constexpr float relaxation = 1 / (3 * viscosity + 0.5F);

struct Direction {
    int x;
    int y;
    float weight;
};

/// Direction `8 - q` is the opposite of `q`.
constexpr std::array<Direction, 9> directions{{{-1, -1, 1.0F / 36},
                                               {0, -1, 1.0F / 9},
                                               {1, -1, 1.0F / 36},
                                               {-1, 0, 1.0F / 9},
                                               {0, 0, 4.0F / 9},
                                               {1, 0, 1.0F / 9},
                                               {-1, 1, 1.0F / 36},
                                               {0, 1, 1.0F / 9},
                                               {1, 1, 1.0F / 36}}};

struct Fluid {
    /// How much of it would move in direction `q` if it were at equilibrium.
    float equilibrium(int q) const {
        const float along = directions[q].x * vx + directions[q].y * vy;
        const float shape = 1 + 3 * along + 4.5F * along * along - 1.5F * (vx * vx + vy * vy);
        return directions[q].weight * density * shape;
    }

    float density;
    float vx;
    float vy;
};

/// `amount(q)` is how much of a cell's fluid moves in direction `q`.
Fluid fluid_of(const auto& amount) {
    Fluid sum{};
    for (int q = 0; q < 9; ++q) {
        sum.density += amount(q);
        sum.vx += amount(q) * directions[q].x;
        sum.vy += amount(q) * directions[q].y;
    }
    return {sum.density, sum.vx / sum.density, sum.vy / sum.density};
}

bool is_solid(int j, int i) { return std::hypot(j - rows / 2.0F, i - columns / 5.0F) < radius; }

class Channel {
public:
    Channel() {
        weft::parallel_for(cells_, [&](int j, int i) {
            solid_(j, i) = is_solid(j, i);
            // A ripple breaks the symmetry, so that vortices form early.
            const Fluid start{1, inflow, 0.2F * inflow * std::sin(0.02F * i)};
            for (int q = 0; q < 9; ++q) {
                now_(q, j, i) = start.equilibrium(q);
            }
        });
    }

    void step() {
        weft::parallel_for(cells_, [&](int j, int i) {
            // Streaming: each amount arrives from a neighbour, or bounces back from the cylinder.
            // The top meets the bottom, and the fluid leaves freely on the right.
            std::array<float, 9> amounts{};
            WEFT_UNROLL
            for (int q = 0; q < 9; ++q) {
                const int from_j = (j - directions[q].y + rows) % rows;
                const int from_i = std::clamp(i - directions[q].x, 0, columns - 1);
                amounts[q] = solid_(from_j, from_i) ? now_(8 - q, j, i) : now_(q, from_j, from_i);
            }
            // Collision: they relax towards equilibrium. At the inlet they are in it.
            const bool is_fixed = i == 0 || solid_(j, i);
            const Fluid fluid = is_fixed ? Fluid{1, i == 0 ? inflow : 0, 0}
                                         : fluid_of([&](int q) { return amounts[q]; });
            const float rate = is_fixed ? 1 : relaxation;
            WEFT_UNROLL
            for (int q = 0; q < 9; ++q) {
                next_(q, j, i) = amounts[q] + rate * (fluid.equilibrium(q) - amounts[q]);
            }
        });
        std::swap(now_, next_);
    }

    /// The force along the flow, from the fluid that bounces off the cylinder.
    float drag() const {
        return weft::parallel_reduce(inside_, 0.0F, std::plus<>{}, [&](int j, int i) {
            float force = 0;
            for (int q = 0; q < 9; ++q) {
                if (!solid_(j, i) && solid_(j + directions[q].y, i + directions[q].x)) {
                    force += 2 * directions[q].x * now_(q, j, i);
                }
            }
            return force;
        });
    }

    /// Red where the fluid turns one way, and blue where it turns the other.
    weft::Array picture() const {
        const weft::Field<std::uint8_t, 3> pixels({rows, columns, 3}, 255);
        weft::parallel_for(inside_, [&](int j, int i) {
            const float curl =
                at(j, i + 1).vy - at(j, i - 1).vy - at(j + 1, i).vx + at(j - 1, i).vx;
            const float turn = std::clamp(curl * radius / (6 * inflow), -1.0F, 1.0F);
            const std::array colour{1 + std::min(turn, 0.0F), 1 - 0.8F * std::abs(turn),
                                    1 - std::max(turn, 0.0F)};
            for (int c = 0; c < 3; ++c) {
                pixels(j, i, c) = static_cast<std::uint8_t>(solid_(j, i) ? 60 : 255 * colour[c]);
            }
        });
        return pixels.array();
    }

private:
    Fluid at(int j, int i) const {
        return fluid_of([&](int q) { return now_(q, j, i); });
    }

    weft::Range<2> cells_{{rows, columns}};
    weft::Range<2> inside_{{1, 1}, {rows - 1, columns - 1}};
    weft::Field<bool, 2> solid_{{rows, columns}, false};
    /// The direction comes first, so that neighbouring cells read neighbouring numbers.
    weft::Field<float, 3> now_{{9, rows, columns}, 0};
    weft::Field<float, 3> next_{{9, rows, columns}, 0};
};

}  // namespace

int main(int argc, char** argv) try {
    const char* const path = argc > 1 ? argv[1] : "vortices.png";
    const long steps = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 16'000;
    Channel channel;
    for (long step = 0; step < steps; ++step) {
        channel.step();
    }
    std::printf("after %ld steps the drag coefficient is %.2f\n", steps,
                channel.drag() / (inflow * inflow * radius));
    weft::image::save(path, channel.picture());
} catch (const weft::Error& error) {
    std::fprintf(stderr, "lattice_boltzmann: %s\n", error.what());
    return 1;
}
