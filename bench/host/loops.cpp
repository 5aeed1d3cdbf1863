// The rows' kernels as ordinary OpenMP loops. weft-bench carries this text, and compiles it for the
// processor that it runs on.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace {

float normal_cdf(float x) { return 0.5F * std::erfc(-0.7071067811865476F * x); }

}  // namespace

extern "C" {

void saxpy(std::size_t count, float* y, const float* x, float a) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < count; ++i) {
        y[i] = a * x[i] + y[i];
    }
}

void brighten(std::size_t count, std::uint8_t* out, const std::uint8_t* in, int gain) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < count; ++i) {
        out[i] = std::min(in[i] * gain >> 8, 255);
    }
}

void black_scholes(std::size_t count, float* price, const float* spot, const float* strike,
                   const float* years, float rate, float volatility) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < count; ++i) {
        const float deviation = volatility * std::sqrt(years[i]);
        const float d =
            (std::log(spot[i] / strike[i]) + rate * years[i]) / deviation + deviation / 2;
        price[i] = spot[i] * normal_cdf(d) -
                   strike[i] * std::exp(-rate * years[i]) * normal_cdf(d - deviation);
    }
}

void stencil(std::size_t count, float* out, const float* in, std::size_t width) {
    const std::size_t height = count / width;
#pragma omp parallel for
    for (std::size_t y = 0; y < height; ++y) {
#pragma omp simd
        for (std::size_t x = 0; x < width; ++x) {
            const std::size_t i = y * width + x;
            if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
                out[i] = in[i];
            } else {
                out[i] =
                    0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
            }
        }
    }
}

void nbody(std::size_t count, std::array<float, 3>* accelerations, const float* bodies,
           float softening) {
#pragma omp parallel for simd
    for (std::size_t i = 0; i < count; ++i) {
        float x = 0;
        float y = 0;
        float z = 0;
        for (std::size_t j = 0; j < count; ++j) {
            const float dx = bodies[4 * j] - bodies[4 * i];
            const float dy = bodies[4 * j + 1] - bodies[4 * i + 1];
            const float dz = bodies[4 * j + 2] - bodies[4 * i + 2];
            const float inverse = 1.0F / std::sqrt(softening + dx * dx + dy * dy + dz * dz);
            const float pull = bodies[4 * j + 3] * inverse * inverse * inverse;
            x += pull * dx;
            y += pull * dy;
            z += pull * dz;
        }
        accelerations[i][0] = x;
        accelerations[i][1] = y;
        accelerations[i][2] = z;
    }
}

void csr_product(std::size_t count, float* y, const int* starts, const int* columns,
                 const float* values, const float* x) {
#pragma omp parallel for
    for (std::size_t row = 0; row < count; ++row) {
        float sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; ++k) {
            sum += values[k] * x[columns[k]];
        }
        y[row] = sum;
    }
}

// The loop over a block of poses is the inner one, and has no branch, so that it is vectorised.
void docking(std::size_t count, float* energies, const float* atoms, std::size_t atom_count,
             const float* x, const float* y, const float* z) {
    constexpr std::size_t block = 64;
#pragma omp parallel for
    for (std::size_t first = 0; first < count; first += block) {
        const std::size_t poses = std::min(block, count - first);
        std::array<float, block> sums{};
        for (const float* atom = atoms; atom != atoms + 4 * atom_count; atom += 4) {
            const float charge = atom[3];
#pragma omp simd
            for (std::size_t i = 0; i < poses; ++i) {
                const float dx = atom[0] - x[first + i];
                const float dy = atom[1] - y[first + i];
                const float dz = atom[2] - z[first + i];
                const float distance = std::sqrt(dx * dx + dy * dy + dz * dz);
                const float clash = distance < 3 ? 25 * (3 - distance) : 0;
                const float charged =
                    distance < 7 ? charge * (distance < 3 ? 1 : (7 - distance) / 4) : 0;
                const float neutral = distance < 4.5F ? distance - 4.5F : 0;
                sums[i] += clash + (charge > 0 ? charged : neutral);
            }
        }
        std::copy_n(sums.begin(), poses, energies + first);
    }
}

void interior_stencil(std::size_t /*count*/, float* out, const float* in, std::size_t side) {
#pragma omp parallel for
    for (std::size_t y = 1; y < side - 1; ++y) {
#pragma omp simd
        for (std::size_t i = y * side + 1; i < y * side + side - 1; ++i) {
            out[i] = 0.25F * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
        }
    }
}

void jacobi(std::size_t /*count*/, double* v, const double* u, std::size_t side) {
    double residual = 0;
#pragma omp parallel for reduction(+ : residual)
    for (std::size_t y = 1; y < side - 1; ++y) {
#pragma omp simd reduction(+ : residual)
        for (std::size_t i = y * side + 1; i < (y + 1) * side - 1; ++i) {
            v[i] = 0.25 * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1]);
            residual += std::abs(v[i] - u[i]);
        }
    }
    v[0] = residual;
}

void dot(std::size_t /*one*/, double* result, const double* a, const double* b, std::size_t count) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (std::size_t i = 0; i < count; ++i) {
        sum += a[i] * b[i];
    }
    *result = sum;
}
}
