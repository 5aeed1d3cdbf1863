// What the runtime itself costs: launches, flows, allocation, uploads and compiling.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <span>
#include <string>

#include <weft/weft.hpp>

#include "cuda/runtime_peers.hpp"
#include "data.hpp"
#include "trial.hpp"

namespace bench {
namespace {

constexpr std::size_t width = cuda::small_launch;
constexpr std::size_t links = 100;

void add(const int& in, int amount, int& out) { out = in + amount; }

void check_ramp(std::span<const int> actual) {
    check_each(actual, [](std::size_t i) {
        const std::size_t link = i / width;
        return Expected{static_cast<double>(link + 1)};
    });
}

void run_launch(Trial& trial) {
    const weft::Vec<int> in(width);
    weft::Vec<int> out(width);
    trial.compare({"1 launch", 1e3, "M/s"}, width, check_ramp,
                  weft_side(out, [&] { weft::launch<add>(width, in, 1, out); }),
                  cuda::if_present([] { return cuda::single_launch(); }));
}

void look_up(const int& index, std::span<const int> table, int& out) { out = table[index]; }

/// No fact of the launch can prove that its indices are in range, so its kernel can fault.
void run_guarded_launch(Trial& trial) {
    const weft::Vec<int> indices(width);
    const weft::Vec<int> table(1, 1);
    weft::Vec<int> out(width);
    const auto launch_and_wait = [&](const weft::Space& space) {
        return weft_side(out, [&, space] {
            weft::launch<look_up>(space, indices, table, out);
            out.device().wait();
        });
    };
    Side<int> peer = launch_and_wait(weft::Space(width).unchecked());
    peer.name = "unchecked";
    trial.compare({"1 launch", 1e3, "M/s"}, width, check_ramp, launch_and_wait(width),
                  std::optional(peer));
}

/// Each part of `out` becomes the part of `in` before it, plus 1.
weft::Flow record_links(const weft::Vec<int>& in, weft::Vec<int>& out) {
    const weft::Vec<int> zeros(width);
    return weft::record([&] {
        for (std::size_t link = 0; link < links; ++link) {
            weft::launch<add>(
                width, link == 0 ? zeros.slice(0, width) : in.slice((link - 1) * width, width), 1,
                out.slice(link * width, width));
        }
    });
}

void run_flow_chain(Trial& trial) {
    weft::Vec<int> out(links * width);
    const weft::Flow chain = record_links(out, out);
    trial.compare({"100 kernels", 1e3 * links, "M/s"}, out.size(), check_ramp,
                  weft_side(out, [&] { chain.run(); }),
                  cuda::if_present([] { return cuda::graph_chain(links); }));
}

void run_flow_independent(Trial& trial) {
    weft::Vec<int> chained(links * width);
    weft::Vec<int> out(links * width);
    const weft::Flow chain = record_links(chained, chained);
    const weft::Flow independent = record_links(chained, out);
    chain.run();
    Side<int> peer = weft_side(chained, [&] { chain.run(); });
    peer.name = "the chain";
    trial.compare({"100 kernels", 1e3 * links, "M/s"}, out.size(), check_ramp,
                  weft_side(out, [&] { independent.run(); }), std::optional(peer));
}

void run_allocate(Trial& trial) {
    constexpr std::size_t count = 1 << 18;
    const Side<int> side{{"Weft", [] { weft::Vec<int>::uninitialized(count); }, [] {}},
                         [](std::span<int> values) { weft::Vec<int>(count, -1).copy_to(values); }};
    const auto check = [](std::span<const int> actual) {
        check_each(actual, [](std::size_t) { return Expected{-1}; });
    };
    trial.compare({"1 MiB", 1e3, "M/s"}, count, check, side,
                  cuda::if_present([] { return cuda::allocate_and_free(count); }));
}

void run_upload(Trial& trial) {
    const std::vector<std::uint8_t> bytes = random_bytes(trial.scaled(1 << 30));
    const auto check = [&](std::span<const std::uint8_t> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{static_cast<double>(bytes[i])}; });
    };
    weft::Vec<std::uint8_t> vec(bytes.size());
    trial.compare({std::to_string(bytes.size()), 1.0 * bytes.size(), "GB/s"}, bytes.size(), check,
                  weft_side(vec, [&] { vec.copy_from(bytes); }),
                  cuda::if_present([&] { return cuda::pageable_upload(bytes); }));
}

/// Keeps a row's throwaway kernels out of the user's cache.
class PrivateCache {
public:
    PrivateCache() {
        const char* original = std::getenv(variable);
        original_ = original == nullptr ? "" : original;
        setenv(variable, folder_.c_str(), 1);
    }
    PrivateCache(const PrivateCache&) = delete;
    PrivateCache& operator=(const PrivateCache&) = delete;
    ~PrivateCache() {
        setenv(variable, original_.c_str(), 1);
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

private:
    static constexpr const char* variable = "WEFT_CACHE_DIR";

    std::string original_;
    std::filesystem::path folder_ = std::filesystem::temp_directory_path() /
                                    ("weft-bench-" + std::to_string(std::random_device{}()));
};

/// A kernel with a constant that no cache, Weft's or a driver's, has seen.
class FreshKernels {
public:
    /// The constants repeat after `period` launches.
    explicit FreshKernels(std::size_t period) : period_(period) {}

    Side<int> side() {
        return weft_side(
            out_, [this] { weft::launch<add>(width, in_, weft::constant(next_amount()), out_); });
    }

    Side<int> hand_written_side() {
        Side<int> side = weft_side(out_, [this] { launch(compile_by_hand(next_amount())); });
        side.name = "NVRTC";
        return side;
    }

    /// Loads the hand-written kernel's cubin, which is already in memory.
    Side<int> cubin_side() {
        Side<int> side = weft_side(out_, [this, cubin = compile_by_hand(first_).binary()] {
            amount_ = first_;
            launch(weft::Program::from_binary(out_.device(), cubin));
        });
        side.name = "cubin";
        return side;
    }

    void compare(Trial& trial, const std::optional<Side<int>>& peer) {
        const auto check = [&](std::span<const int> actual) {
            check_each(actual, [&](std::size_t) { return Expected{static_cast<double>(amount_)}; });
        };
        trial.compare({"1 kernel", 1e9, "/s"}, width, check, side(), peer);
    }

private:
    weft::Program compile_by_hand(int amount) const {
        // A program that may include files is spared the disk cache's work.
        const weft::ProgramOptions options{{{"AMOUNT", std::to_string(amount)}},
                                           {"--include-path=."}};
        return weft::Program::from_source(out_.device(), R"(
            extern "C" __global__ void add(unsigned count, const int* in, int* out) {
                const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
                if (i < count) out[i] = in[i] + AMOUNT;
            })",
                                          options);
    }

    void launch(const weft::Program& program) {
        program.launch("add", width, unsigned{width}, in_, out_);
    }

    int next_amount() { return amount_ = first_ + static_cast<int>(launches_++ % period_); }

    const PrivateCache cache_;
    const weft::Vec<int> in_ = weft::Vec<int>(width);
    weft::Vec<int> out_ = weft::Vec<int>(width);
    const int first_ = static_cast<int>(std::random_device{}() >> 2);
    std::size_t period_;
    std::size_t launches_ = 0;
    int amount_ = 0;
};

void run_first_launch(Trial& trial) {
    FreshKernels kernels(1 << 20);
    const bool cuda = weft::Device::current().api() == weft::Api::cuda;
    kernels.compare(trial, cuda ? std::optional(kernels.hand_written_side()) : std::nullopt);
}

void run_first_launch_cached(Trial& trial) {
    // More variants than a kernel keeps in memory, so each launch loads its own from disk.
    const std::size_t period = trial.scaled(66);
    FreshKernels kernels(period);
    for (std::size_t i = 0; i < period; ++i) {
        kernels.side().start();
    }
    const bool cuda = weft::Device::current().api() == weft::Api::cuda;
    kernels.compare(trial, cuda ? std::optional(kernels.cubin_side()) : std::nullopt);
}

const Row launch_row("launch", run_launch);
const Row guarded_launch_row("launch-guarded-wait", run_guarded_launch);
const Row flow_chain_row("flow-chain", run_flow_chain);
const Row flow_independent_row("flow-independent", run_flow_independent);
const Row allocate_row("allocate", run_allocate);
const Row upload_row("upload", run_upload);
const Row first_launch_row("jit-cold", run_first_launch);
const Row first_launch_cached_row("jit-from-disk", run_first_launch_cached);

}  // namespace
}  // namespace bench
