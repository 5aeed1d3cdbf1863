// Loops with captures, beside the same work as a launch with arguments.
#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include <weft/weft.hpp>

#include "cuda/runtime_peers.hpp"
#include "data.hpp"
#include "trial.hpp"

namespace bench {
namespace {

template <class T>
std::optional<Side<T>> launch_side(const weft::Vec<T>& output, std::function<void()> start) {
    Side<T> side = weft_side(output, std::move(start));
    side.name = "launch";
    return side;
}

void run_loop_saxpy(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 28);
    const std::vector<float> xs = random_floats(count, -1, 1);
    float a = 1.7F;
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{double{a} * xs[i] + 1, 3e-7}; });
    };

    const weft::Vec<float> x(xs);
    weft::Vec<float> y(count, 1);
    weft::Vec<float> z(count, 1);
    const auto loop = [&] { weft::parallel_for(count, [&](std::size_t i) { y[i] += a * x[i]; }); };
    const auto kernel = [](float factor, const float& in, float& out) { out += factor * in; };
    trial.compare({std::to_string(count), 12.0 * count, "GB/s"}, count, check, weft_side(y, loop),
                  launch_side(z, [&] { weft::launch(count, kernel, a, x, z); }));
}

void run_loop_byte_map(Trial& trial) {
    const std::size_t count = trial.scaled(1 << 30);
    const std::vector<std::uint8_t> pixels = random_bytes(count);
    int gain = 300;
    const auto check = [&](std::span<const std::uint8_t> actual) {
        check_each(actual, [&](std::size_t i) {
            return Expected{static_cast<double>(std::min(pixels[i] * gain / 256, 255))};
        });
    };

    const weft::Vec<std::uint8_t> in(pixels);
    weft::Vec<std::uint8_t> out(count, 0xFF);
    weft::Vec<std::uint8_t> other(count, 0xFF);
    const auto loop = [&] {
        weft::parallel_for(count, [&](int i) { out[i] = std::min(in[i] * gain >> 8, 255); });
    };
    const auto kernel = [](int factor, const std::uint8_t& from, std::uint8_t& to) {
        to = std::min(from * factor >> 8, 255);
    };
    trial.compare({std::to_string(count), 2.0 * count, "GB/s"}, count, check, weft_side(out, loop),
                  launch_side(other, [&] { weft::launch(count, kernel, gain, in, other); }));
}

void diffuse_inside(const weft::Thread& thread, std::span<const float> in, float& out) {
    const std::size_t i = thread.index();
    const std::size_t width = thread.width();
    if (thread.x() == 0 || thread.y() == 0 || thread.x() == width - 1 ||
        thread.y() == thread.height() - 1) {
        out = in[i];
    } else {
        out = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

void run_loop_stencil(Trial& trial) {
    const std::size_t extent = trial.scaled(8192, 2);
    const weft::Space space(extent, extent);
    const std::vector<float> field = random_floats(space.size(), 0, 1);
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            float native = 0;
            diffuse_inside(weft::Thread(space, i % extent, i / extent), field, native);
            return Expected{native, 3e-7};
        });
    };

    const weft::Field<float, 2> u({extent, extent});
    u.copy_from(field);
    const weft::Field<float, 2> v = u.copy();
    const auto loop = [&] {
        weft::parallel_for(weft::Range<2>({1, 1}, {extent - 1, extent - 1}), [&](int j, int i) {
            v(j, i) =
                0.6F * u(j, i) + 0.1F * (u(j, i - 1) + u(j, i + 1) + u(j - 1, i) + u(j + 1, i));
        });
    };
    weft::Vec<float> out(space.size());
    trial.compare({std::to_string(extent) + "^2", 8.0 * space.size(), "GB/s"}, space.size(), check,
                  field_side(v, loop),
                  launch_side(out, [&] { weft::launch<diffuse_inside>(space, u, out); }));
}

void run_loop_launch(Trial& trial) {
    const weft::Vec<int> first(cuda::small_launch);
    const weft::Vec<int> second(cuda::small_launch);
    const weft::Vec<int> third(cuda::small_launch);
    weft::Vec<int> out(cuda::small_launch);
    int a = 2;
    int b = 3;
    int c = 4;
    int d = 1;
    const auto loop = [&] {
        weft::parallel_for(cuda::small_launch, [&](int i) {
            out[i] = a * first[i] + b * second[i] + c * third[i] + d;
        });
    };
    const auto check = [](std::span<const int> actual) {
        check_each(actual, [](std::size_t) { return Expected{1}; });
    };
    trial.compare({"8 captures", 1e3, "M/s"}, out.size(), check, weft_side(out, loop),
                  cuda::if_present([] { return cuda::launch_of_eight(); }));
}

const Row loop_saxpy_row("loop-saxpy", run_loop_saxpy);
const Row loop_byte_map_row("loop-byte-map", run_loop_byte_map);
const Row loop_stencil_row("loop-stencil", run_loop_stencil);
const Row loop_launch_row("loop-launch", run_loop_launch);

}  // namespace
}  // namespace bench
