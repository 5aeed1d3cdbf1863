// Kernels that see one element of each buffer.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include <weft/weft.hpp>

#include "data.hpp"
#include "host/peers.hpp"
#include "trial.hpp"

namespace bench {
namespace {

void saxpy(float a, const float& x, float& y) { y = a * x + y; }

void run_saxpy(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 28);
    const float a = 1.7F;
    const std::vector<float> xs = random_floats(count, -1, 1);
    const std::vector<float> ys = random_floats(count, -1, 1);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual,
                   [&](std::size_t i) { return Expected{double{a} * xs[i] + ys[i], 3e-7}; });
    };

    const weft::Vec<float> x(xs);
    weft::Vec<float> y(ys);
    trial.compare({std::to_string(count), 12.0 * count, "GB/s"}, count, check,
                  weft_side(y, [&] { weft::launch<saxpy>(trial.tiled(count), a, x, y); }),
                  WEFT_BENCH_PEER(saxpy(a, xs, ys)));
}

/// `gain` is in 256ths.
void brighten(int gain, const std::uint8_t& in, std::uint8_t& out) {
    out = std::min(in * gain >> 8, 255);
}

void run_byte_map(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 30);
    const int gain = 300;
    const std::vector<std::uint8_t> pixels = random_bytes(count);
    const auto check = [&](std::span<const std::uint8_t> actual) {
        check_each(actual, [&](std::size_t i) {
            return Expected{static_cast<double>(std::min(pixels[i] * gain / 256, 255))};
        });
    };

    const weft::Vec<std::uint8_t> in(pixels);
    weft::Vec<std::uint8_t> out(count, 0xFF);
    trial.compare(
        {std::to_string(count), 2.0 * count, "GB/s"}, count, check,
        weft_side(out, [&] { weft::launch<brighten>(trial.tiled(count), gain, in, out); }),
        WEFT_BENCH_PEER(brighten(pixels, gain)));
}

template <class Real>
Real normal_cdf(Real x) {
    return Real(0.5) * std::erfc(Real(-0.7071067811865476) * x);
}

/// The price of a European call option.
template <class Real>
void black_scholes(Real rate, Real volatility, const Real& spot, const Real& strike,
                   const Real& years, Real& price) {
    const Real deviation = volatility * std::sqrt(years);
    const Real d = (std::log(spot / strike) + rate * years) / deviation + deviation / 2;
    price = spot * normal_cdf(d) - strike * std::exp(-rate * years) * normal_cdf(d - deviation);
}

void run_black_scholes(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 25);
    const float rate = 0.02F;
    const float volatility = 0.3F;
    const std::vector<float> spots = random_floats(count, 5, 30);
    const std::vector<float> strikes = random_floats(count, 1, 100);
    const std::vector<float> terms = random_floats(count, 0.25F, 10);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            Expected price{0, 2e-6 * spots[i]};
            black_scholes<double>(rate, volatility, spots[i], strikes[i], terms[i], price.value);
            return price;
        });
    };

    const weft::Vec<float> spot(spots);
    const weft::Vec<float> strike(strikes);
    const weft::Vec<float> years(terms);
    weft::Vec<float> price(count, NAN);
    const auto launch = [&] {
        weft::launch<black_scholes<float>>(trial.tiled(count), rate, volatility, spot, strike,
                                           years, price);
    };
    trial.compare({std::to_string(count), 1.0 * count, "Goption/s"}, count, check,
                  weft_side(price, launch),
                  WEFT_BENCH_PEER(black_scholes(spots, strikes, terms, rate, volatility)));
}

const Row saxpy_row("saxpy", run_saxpy);
const Row byte_map_row("byte-map", run_byte_map);
const Row black_scholes_row("black-scholes", run_black_scholes);

}  // namespace
}  // namespace bench
