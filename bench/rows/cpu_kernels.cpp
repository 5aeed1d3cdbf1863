// Kernels on the cpu device, beside the loops that one would write by hand for a processor.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include <weft/launch.hpp>
#include <weft/vec.hpp>

#include "data.hpp"
#include "host/peers.hpp"
#include "trial.hpp"

namespace bench {
namespace {

void multiply_row(const weft::Thread& thread, std::span<const int> starts,
                  std::span<const int> columns, std::span<const float> values,
                  std::span<const float> x, float& y) {
    float sum = 0;
    for (int k = starts[thread.x()]; k < starts[thread.x() + 1]; ++k) {
        sum += values[k] * x[columns[k]];
    }
    y = sum;
}

/// The matrix of a 27-point stencil on a cube that wraps around.
void run_csr(Trial& trial) {
    constexpr int points = 27;
    const auto side = static_cast<int>(trial.scaled(128, 3));
    const int rows = side * side * side;
    const auto starts =
        tabulate(rows + 1, [](std::size_t row) { return static_cast<int>(row) * points; });
    const auto columns = tabulate(starts.back(), [&](std::size_t k) {
        const auto point = static_cast<int>(k % points);
        const int step = (point / 9 - 1) * side * side + (point / 3 % 3 - 1) * side + point % 3 - 1;
        return (static_cast<int>(k / points) + step + 3 * rows) % rows;
    });
    const std::vector<float> values = random_floats(columns.size(), -1, 1);
    const std::vector<float> x = random_floats(rows, -1, 1);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t row) {
            float native = 0;
            multiply_row(weft::Thread(rows, row), starts, columns, values, x, native);
            return Expected{native, 1e-5};
        });
    };

    weft::Vec<float> y(rows, NAN);
    const auto launch = [&, starts = weft::Vec<int>(starts), columns = weft::Vec<int>(columns),
                         values = weft::Vec<float>(values), x = weft::Vec<float>(x)] {
        weft::launch<multiply_row>(rows, starts, columns, values, x, y);
    };
    trial.compare({std::to_string(side) + "^3", 8.0 * starts.back(), "GB/s"}, rows, check,
                  weft_side(y, launch), host::csr_product(starts, columns, values, x));
}

/// A pose's energy against all the atoms, each of which is x, y, z and a charge.
void dock(std::span<const float> atoms, const float& x, const float& y, const float& z,
          float& energy) {
    float sum = 0;
    for (std::size_t i = 0; i + 3 < atoms.size(); i += 4) {
        const float dx = atoms[i] - x;
        const float dy = atoms[i + 1] - y;
        const float dz = atoms[i + 2] - z;
        const float distance = std::sqrt(dx * dx + dy * dy + dz * dz);
        if (distance < 3) {
            sum += 25 * (3 - distance);
        }
        if (atoms[i + 3] > 0 && distance < 7) {
            sum += atoms[i + 3] * (distance < 3 ? 1 : (7 - distance) / 4);
        } else if (atoms[i + 3] <= 0 && distance < 4.5F) {
            sum -= 4.5F - distance;
        }
    }
    energy = sum;
}

void run_docking(Trial& trial) {
    const std::size_t poses = trial.scaled(1 << 18);
    const std::vector<float> atoms = random_floats(4000, -8, 8);
    const std::vector<float> x = random_floats(poses, -8, 8);
    const std::vector<float> y = random_floats(poses, -8, 8);
    const std::vector<float> z = random_floats(poses, -8, 8);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t pose) {
            float native = 0;
            dock(atoms, x[pose], y[pose], z[pose], native);
            return Expected{native, 0.02};
        });
    };

    weft::Vec<float> energies(poses, NAN);
    const auto launch = [&, atoms = weft::Vec<float>(atoms), x = weft::Vec<float>(x),
                         y = weft::Vec<float>(y), z = weft::Vec<float>(z)] {
        weft::launch<dock>(poses, atoms, x, y, z, energies);
    };
    trial.compare({std::to_string(poses), 1000.0 * poses, "Gpair/s"}, poses, check,
                  weft_side(energies, launch), host::docking(atoms, x, y, z));
}

void relax_inside(const weft::Thread& thread, std::span<const float> in, std::span<float> out) {
    const auto x = static_cast<int>(thread.x());
    const auto y = static_cast<int>(thread.y());
    const auto side = static_cast<int>(thread.width());
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1) {
        const int i = y * side + x;
        out[i] = 0.25F * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
    }
}

void run_bordered_stencil(Trial& trial) {
    const std::size_t side = trial.scaled(4096, 2);
    const weft::Space space(side, side);
    const std::vector<float> field = random_floats(space.size(), 0, 1);
    std::vector<float> native(space.size());
    for (std::size_t i = 0; i < space.size(); ++i) {
        relax_inside(weft::Thread(space, i % side, i / side), field, native);
    }
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{native[i], 3e-7}; });
    };

    const weft::Vec<float> in(field);
    weft::Vec<float> out(space.size());
    trial.compare({std::to_string(side) + "^2", 8.0 * space.size(), "GB/s"}, space.size(), check,
                  weft_side(out, [&] { weft::launch<relax_inside>(space, in, out); }),
                  host::interior_stencil(field, side));
}

const Row csr_row("cpu-csr", run_csr, weft::Api::cpu);
const Row docking_row("cpu-docking", run_docking, weft::Api::cpu);
const Row bordered_stencil_row("cpu-bordered-stencil", run_bordered_stencil, weft::Api::cpu);

}  // namespace
}  // namespace bench
