// A short kernel and then a wait or a read, beside the same through CUDA.
#include <memory>
#include <span>
#include <string>

#include <weft/weft.hpp>

#include "data.hpp"
#include "trial.hpp"

namespace bench {
namespace {

Side<int> fill_and_wait(weft::Device device, std::size_t count, bool reads) {
    const auto in = std::make_shared<const weft::Vec<int>>(count, device);
    const auto out = std::make_shared<weft::Vec<int>>(count, device);
    const auto start = [=] {
        weft::launch(count, [](const int& from, int& to) { to = from + 1; }, *in, *out);
        reads ? static_cast<void>(out->get(0)) : device.wait();
    };
    return {{to_string(device.api()), start, [] {}},
            [out](std::span<int> values) { out->copy_to(values); }};
}

/// An H100 takes about 50 us for 9 * 2^21 elements, and 300 us for 13 * 2^23.
template <std::size_t Count, bool Reads>
void run_wait(Trial& trial) {
    const std::size_t count = trial.scaled(Count);
    const weft::Device device = weft::Device::current();
    std::optional<Side<int>> peer;
    for (const weft::Device other : weft::Device::all()) {
        if (other.api() == weft::Api::cuda && other != device && !peer &&
            other.info().name == device.info().name) {
            peer = fill_and_wait(other, count, Reads);
        }
    }
    const auto check = [](std::span<const int> actual) {
        check_each(actual, [](std::size_t) { return Expected{1}; });
    };
    trial.compare({std::to_string(count), 8.0 * count, "GB/s"}, count, check,
                  fill_and_wait(device, count, Reads), peer);
}

const Row short_wait_row("then-wait-short", run_wait<9 << 21, false>);
const Row long_wait_row("then-wait-long", run_wait<13 << 23, false>);
const Row short_read_row("then-read-short", run_wait<9 << 21, true>);
const Row long_read_row("then-read-long", run_wait<13 << 23, true>);

}  // namespace
}  // namespace bench
