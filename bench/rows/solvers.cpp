// The steps of iterative solvers, whose loops also give a sum.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <string>

#include <weft/weft.hpp>

#include "cuda/solver_peers.hpp"
#include "data.hpp"
#include "host/peers.hpp"
#include "trial.hpp"

namespace bench {
namespace {

std::vector<double> random_doubles(std::size_t count) {
    const std::vector<float> floats = random_floats(count, 0, 1);
    return {floats.begin(), floats.end()};
}

void run_jacobi(Trial& trial) {
    const std::size_t n = std::max<std::size_t>(trial.scaled(4096, 2), 3);
    const std::vector<double> start = random_doubles(n * n);
    // The residual takes the place of the first cell.
    std::vector<double> expected(n * n);
    for (std::size_t k = n; k < n * n - n; ++k) {
        if (k % n != 0 && k % n != n - 1) {
            expected[k] = 0.25 * (start[k - n] + start[k + n] + start[k - 1] + start[k + 1]);
            expected[0] += std::abs(expected[k] - start[k]);
        }
    }
    const auto check = [&](std::span<const double> actual) {
        check_each(actual,
                   [&](std::size_t k) { return Expected{expected[k], 1e-10 * expected[k]}; });
    };

    const weft::Field<double, 2> u({n, n});
    const weft::Field<double, 2> v({n, n});
    u.copy_from(start);
    const weft::Range<2> inside({1, 1}, {n - 1, n - 1});
    double residual = 0;
    Side<double> side = field_side(v, [&] {
        residual = weft::parallel_reduce(inside, 0.0, std::plus<>{}, [&](int j, int i) {
            v(j, i) = 0.25 * (u(j - 1, i) + u(j + 1, i) + u(j, i - 1) + u(j, i + 1));
            return std::abs(v(j, i) - u(j, i));
        });
    });
    side.read = [&](std::span<double> values) {
        v.copy_to(values);
        values[0] = residual;
    };
    trial.compare({std::to_string(n) + "^2", 16.0 * n * n, "GB/s"}, n * n, check, side,
                  WEFT_BENCH_PEER(jacobi(start, n)));
}

/// Both vectors together fill 4 MiB, which a processor's caches hold.
template <bool ByLoop>
void run_dot(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 18);
    const std::vector<double> left = random_doubles(count);
    const std::vector<double> right = random_doubles(count);
    const double exact = std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
    const auto check = [&](std::span<const double> actual) {
        check_each(actual, [&](std::size_t) { return Expected{exact, 1e-10 * exact}; });
    };

    const weft::Vec<double> a(left);
    const weft::Vec<double> b(right);
    double sum = 0;
    const auto start = [&] {
        if constexpr (ByLoop) {
            sum = weft::parallel_reduce(count, 0.0, std::plus<>{},
                                        [&](std::size_t i) { return a[i] * b[i]; });
        } else {
            sum = weft::transform_reduce(a, b, 0.0);
        }
    };
    const Side<double> side{{"Weft", start, [] {}}, [&](std::span<double> out) { out[0] = sum; }};
    trial.compare({std::to_string(count), 16.0 * count, "GB/s"}, 1, check, side,
                  host::dot(left, right));
}

/// The matrix of a 27-point stencil on a cube, as in HPCG.
struct StencilMatrix {
    explicit StencilMatrix(int side) {
        for (int row = 0; row < side * side * side; ++row) {
            for (int point = 0; point < 27; ++point) {
                const int z = row / side / side + point / 9 - 1;
                const int y = row / side % side + point / 3 % 3 - 1;
                const int x = row % side + point % 3 - 1;
                if (std::min({x, y, z}) >= 0 && std::max({x, y, z}) < side) {
                    columns.push_back((z * side + y) * side + x);
                    values.push_back(point == 13 ? 26 : -1);
                }
            }
            starts.push_back(static_cast<int>(columns.size()));
        }
    }

    std::vector<int> starts{0};
    std::vector<int> columns;
    std::vector<double> values;
};

class ConjugateGradients {
public:
    ConjugateGradients(const StencilMatrix& matrix, std::span<const double> right_side)
        : starts_(matrix.starts),
          columns_(matrix.columns),
          values_(matrix.values),
          r_(right_side),
          p_(right_side),
          q_(r_.size()),
          x_(r_.size()) {
        weft::transform_reduce_into(squares_, r_, r_, 0.0);
    }

    void iterate() {
        const std::size_t n = x_.size();
        multiply();
        weft::transform_reduce_into(curvature_, p_, q_, 0.0);
        weft::parallel_reduce_into(new_squares_, n, 0.0, std::plus<>{}, [&](int i) {
            const double step = squares_[0] / curvature_[0];
            x_[i] += step * p_[i];
            r_[i] -= step * q_[i];
            return r_[i] * r_[i];
        });
        weft::parallel_for(n,
                           [&](int i) { p_[i] = r_[i] + new_squares_[0] / squares_[0] * p_[i]; });
        swap(squares_, new_squares_);
    }

    const weft::Vec<double>& solution() const { return x_; }

private:
    /// q = A p. A few lanes share each row, so that they read neighbouring entries.
    void multiply() {
        const int last = static_cast<int>(q_.size()) - 1;
        const auto kernel = [&](const weft::TileThread& thread, int lanes) {
            const int row = std::min(static_cast<int>(thread.x()) / lanes, last);
            const int lane = static_cast<int>(thread.local_x()) % lanes;
            double sum = 0;
            for (int k = starts_[row] + lane; k < starts_[row + 1]; k += lanes) {
                sum += values_[k] * p_[columns_[k]];
            }
            for (int mask = 1; mask < lanes; mask *= 2) {
                sum += thread.shuffle_xor(sum, mask);
            }
            if (lane == 0 && thread.in_bounds()) {
                q_[row] = sum;
            }
        };
        const int lanes = std::min<int>(4, q_.device().info().subgroup_size);
        weft::launch(q_.size() * lanes, kernel, weft::constant(lanes));
    }

    weft::Vec<int> starts_;
    weft::Vec<int> columns_;
    weft::Vec<double> values_;
    weft::Vec<double> r_;
    weft::Vec<double> p_;
    weft::Vec<double> q_;
    weft::Vec<double> x_;
    weft::Vec<double> squares_{0.0};
    weft::Vec<double> new_squares_{0.0};
    weft::Vec<double> curvature_{0.0};
};

void run_conjugate_gradients(Trial& trial) {
    const auto side = static_cast<int>(trial.scaled(128, 3));
    const StencilMatrix matrix(side);
    const std::vector<double> b = random_doubles(matrix.starts.size() - 1);
    double curvature = 0;
    for (std::size_t row = 0; row < b.size(); ++row) {
        for (int k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) {
            curvature += b[row] * matrix.values[k] * b[matrix.columns[k]];
        }
    }
    const double step = std::inner_product(b.begin(), b.end(), b.begin(), 0.0) / curvature;
    const auto check = [&](std::span<const double> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{step * b[i], 1e-9 * step}; });
    };

    ConjugateGradients solver(matrix, b);
    const weft::Flow iteration = weft::record([&] { solver.iterate(); });
    trial.compare(
        {std::to_string(side) + "^3", 12.0 * matrix.starts.back(), "GB/s"}, b.size(), check,
        weft_side(solver.solution(), [&] { iteration.run(); }), cuda::if_present([&] {
            return cuda::conjugate_gradients(matrix.starts, matrix.columns, matrix.values, b);
        }));
}

const Row jacobi_row("jacobi", run_jacobi);
const Row dot_row("cpu-dot", run_dot<false>, weft::Api::cpu);
const Row loop_dot_row("cpu-dot-loop", run_dot<true>, weft::Api::cpu);
const Row conjugate_gradients_row("conjugate-gradients", run_conjugate_gradients);

}  // namespace
}  // namespace bench
