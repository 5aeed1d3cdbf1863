// Kernels whose threads work together through tile memory, collectives and atomics.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <weft/atomic.hpp>
#include <weft/weft.hpp>

#include "cuda/peers.hpp"
#include "data.hpp"
#include "host/peers.hpp"
#include "trial.hpp"

namespace bench {
namespace {

constexpr std::size_t square = 32;
constexpr std::size_t line = 256;

/// A side that calls `launch(inputs..., output)` on copies of the inputs on `device`.
template <class Launch, class... Inputs>
Side<float> side_on(weft::Device device, std::size_t outputs, Launch launch,
                    const Inputs&... inputs) {
    const auto output = std::make_shared<weft::Vec<float>>(outputs, NAN, device);
    return weft_side(*output, [=, ... copies = std::make_shared<weft::Vec<float>>(inputs, device)] {
        launch(*copies..., *output);
    });
}

/// On the cpu device the peer is the same launch through OpenCL, and elsewhere it is `on_gpu`.
template <class MakeSide, class OnGpu>
std::optional<Side<float>> peer_of(const MakeSide& make_side, const OnGpu& on_gpu) {
    if (weft::Device::current().api() != weft::Api::cpu) {
        return on_gpu();
    }
    const std::optional<weft::Device> device = host::opencl_on_processor();
    if (!device) {
        return std::nullopt;
    }
    Side<float> side = make_side(*device);
    side.name = "OpenCL";
    return side;
}

void multiply(const weft::TileThread& thread, std::span<const float> a, std::span<const float> b,
              std::span<float> c, weft::TileMem<float> a_tile, weft::TileMem<float> b_tile) {
    const std::size_t n = thread.width();
    const std::size_t x = thread.local_x();
    const std::size_t y = thread.local_y();
    const std::size_t column = thread.x();
    const std::size_t row = thread.y();
    float sum = 0;
    for (std::size_t start = 0; start < n; start += square) {
        a_tile[y * square + x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        b_tile[y * square + x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
        thread.sync();
        for (std::size_t k = 0; k < square; ++k) {
            sum += a_tile[y * square + k] * b_tile[k * square + x];
        }
        thread.sync();
    }
    if (thread.in_bounds()) {
        c[row * n + column] = sum;
    }
}

std::vector<double> exact_product(std::span<const float> a, std::span<const float> b,
                                  std::size_t n) {
    std::vector<double> c(n * n);
    for_ranges(n, [&](std::size_t begin, std::size_t end) {
        for (std::size_t k = 0; k < n; ++k) {
            for (std::size_t row = begin; row < end; ++row) {
                const double factor = a[row * n + k];
                for (std::size_t column = 0; column < n; ++column) {
                    c[row * n + column] += factor * b[k * n + column];
                }
            }
        }
    });
    return c;
}

void run_tiled_matmul(Trial& trial) {
    const std::size_t n = trial.scaled(2048, 2);
    const std::vector<float> left = random_floats(n * n, -1, 1);
    const std::vector<float> right = random_floats(n * n, -1, 1);
    const std::vector<double> exact = exact_product(left, right, n);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{exact[i], 3e-7 * n}; });
    };

    const auto launch = [n](const auto& a, const auto& b, auto& c) {
        const auto memory = weft::tile_mem<float>(square * square);
        weft::launch<multiply>(weft::Space(n, n).tile(square, square), a, b, c, memory, memory);
    };
    const auto side = [&](weft::Device device) {
        return side_on(device, n * n, launch, left, right);
    };
    const auto in_cuda = [&] {
        return cuda::if_present([&] { return cuda::tiled_matmul(left, right, n); });
    };
    trial.compare({std::to_string(n) + "^3", 2.0 * n * n * n, "GFLOP/s"}, n * n, check,
                  side(weft::Device::current()), peer_of(side, in_cuda));
}

/// Whole tiles, with a thread for about every 64 elements.
std::size_t striding_threads(std::size_t count) { return (count / 64 / line + 1) * line; }

void sum_by_tile(const weft::TileThread& thread, std::span<const float> values,
                 std::span<float> sums) {
    float sum = 0;
    for (std::size_t i = thread.index(); i < values.size(); i += thread.size()) {
        sum += values[i];
    }
    sum = thread.sum(sum);
    if (thread.local_index() == 0) {
        sums[thread.tile_index()] = sum;
    }
}

void run_reduction(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 27);
    const std::size_t threads = striding_threads(count);
    const std::vector<float> numbers = random_floats(count, -1, 1);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t tile) {
            Expected sum{0, 2e-4};
            for (std::size_t start = tile * line; start < count; start += threads) {
                for (std::size_t i = start; i < std::min(start + line, count); ++i) {
                    sum.value += numbers[i];
                }
            }
            return sum;
        });
    };

    const auto launch = [threads](const auto& values, auto& sums) {
        weft::launch<sum_by_tile>(weft::Space(threads).tile(line), values, sums);
    };
    const auto side = [&](weft::Device device) {
        return side_on(device, threads / line, launch, numbers);
    };
    const auto in_cuda = [&] {
        return cuda::if_present([&] { return cuda::tile_sums(numbers, threads); });
    };
    trial.compare({std::to_string(count), 4.0 * count, "GB/s"}, threads / line, check,
                  side(weft::Device::current()), peer_of(side, in_cuda));
}

/// How far a step of Jacobi's method would move the cell.
float residual_at(std::span<const float> in, std::size_t x, std::size_t y, std::size_t side) {
    if (x == 0 || y == 0 || x + 1 >= side || y + 1 >= side) {
        return 0;
    }
    const std::size_t i = y * side + x;
    return std::abs(0.25F * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) - in[i]);
}

void sum_residuals(const weft::TileThread& thread, std::span<const float> in,
                   std::span<float> sums) {
    const float sum = thread.sum(residual_at(in, thread.x(), thread.y(), thread.width()));
    if (thread.local_index() == 0) {
        sums[thread.tile_index()] = sum;
    }
}

void run_stencil_sum(Trial& trial) {
    constexpr std::size_t rows = line / square;
    const std::size_t n = trial.scaled(4096, 2);
    const std::size_t across = (n - 1) / square + 1;
    const std::vector<float> field = random_floats(n * n, 0, 1);
    std::vector<double> exact(across * ((n - 1) / rows + 1));
    for (std::size_t i = 0; i < n * n; ++i) {
        exact[i / n / rows * across + i % n / square] += residual_at(field, i % n, i / n, n);
    }
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t tile) { return Expected{exact[tile], 2e-4}; });
    };

    const auto launch = [n](const auto& in, auto& sums) {
        weft::launch<sum_residuals>(weft::Space(n, n).tile(square, rows), in, sums);
    };
    const auto side = [&](weft::Device device) {
        return side_on(device, exact.size(), launch, field);
    };
    trial.compare({std::to_string(n) + "^2", 4.0 * n * n, "GB/s"}, exact.size(), check,
                  side(weft::Device::current()), peer_of(side, [] { return std::nullopt; }));
}

/// A tile has a thread for each bin.
void count_bytes(const weft::TileThread& thread, std::span<const std::uint8_t> values,
                 std::span<std::uint32_t> bins, weft::TileMem<std::uint32_t> local) {
    local[thread.local_index()] = 0;
    thread.sync();
    for (std::size_t i = thread.index(); i < values.size(); i += thread.size()) {
        weft::atomic_add(local[values[i]], 1);
    }
    thread.sync();
    weft::atomic_add(bins[thread.local_index()], local[thread.local_index()]);
}

void run_atomic_histogram(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 28);
    const std::size_t threads = striding_threads(count);
    const std::vector<std::uint8_t> bytes = random_bytes(count);
    std::array<std::uint32_t, line> exact{};
    for (const std::uint8_t byte : bytes) {
        ++exact[byte];
    }
    const auto check = [&](std::span<const std::uint32_t> actual) {
        check_each(actual, [&](std::size_t bin) { return Expected{1.0 * exact[bin]}; });
    };

    const weft::Vec<std::uint8_t> values(bytes);
    weft::Vec<std::uint32_t> bins(line);
    const auto launch = [&] {
        bins.fill(0);
        weft::launch<count_bytes>(weft::Space(threads).tile(line), values, bins,
                                  weft::tile_mem<std::uint32_t>(line));
    };
    trial.compare({std::to_string(count), 1.0 * count, "GB/s"}, line, check,
                  weft_side(bins, launch),
                  cuda::if_present([&] { return cuda::histogram(bytes, threads); }));
}

const Row tiled_matmul_row("tiled-matmul", run_tiled_matmul);
const Row reduction_row("tile-reduction", run_reduction);
const Row stencil_sum_row("cpu-stencil-sum", run_stencil_sum, weft::Api::cpu);
const Row atomic_histogram_row("histogram", run_atomic_histogram);

}  // namespace
}  // namespace bench
