// Fails each call of the driver, and each allocation, in turn.
#include <functional>
#include <new>

#include <weft/elementwise.hpp>
#include <weft/flow.hpp>
#include <weft/matmul.hpp>
#include <weft/profile.hpp>
#include <weft/reductions.hpp>
#include <weft/stream.hpp>

#include "backends/registry.hpp"
#include "harness/fixtures.hpp"
#include "runtime/device/device_list.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/intercepted/interception.hpp"
#include "runtime/kernels.hpp"
#include "runtime/raw_sources.hpp"

namespace weft::test {
namespace {

using Words = std::vector<Word>;

/// Some work on the numbers 0 to 7. It says whether its result was right.
using Scenario = std::function<bool(const Vec<Word>&)>;

bool use_memory(const Vec<Word>& x) {
    Vec<Word> y(2, 5, x.device());
    y.append(x);
    y.slice(1, 3).copy_from(y.slice(2, 3));
    y.set(0, 9);
    const bool right = y.slice(0, 5).to_vector() == Words{9, 0, 1, 2, 2};
    y.fill(3);
    // The block goes back to the driver under work in flight.
    y = Vec<Word>(x.device());
    x.device().clear_cache();
    return right && Slice<Word>::wrap(x.device(), x.native(), 8).get(7) == 7;
}

bool use_streams_and_flows(const Vec<Word>& x) {
    Vec<Word> y(8, x.device());
    Vec<Word> z(8, x.device());
    Stream(x.device()).run([&] { launch_mix(8, x, y, 0); });
    Param<Word> salt(0);
    const Flow flow = record([&] {
        z.fill(0);
        launch_guarded(8, y, z, 100);
        launch_mix(8, x, z, salt);
        y.copy_from(z);
    });
    salt.set(1);
    flow.run();
    return y.get(7) == mixed(7, 7, 1);
}

bool rotate_in_a_flow(const Vec<Word>& x) {
    Vec<Word> now = x;
    Vec<Word> next(8, x.device());
    Vec<Word> last(x.device());
    const Flow flow = record([&] {
        next.fill(0);
        launch_mix(8, now, next, 1);
        swap(now, next);
        last = Vec<Word>(now);
    });
    for (int run = 0; run < 3; ++run) {
        flow.run();
    }
    return now.get(7) == 10 && last.get(7) == 10;
}

bool use_clocks(const Vec<Word>& x) {
    const struct Profiling {
        Profiling() { profile::enable(true); }
        ~Profiling() { profile::enable(false); }
    } profiling;
    profile::reset();
    Vec<Word> y = x;
    const Instant start = x.device().mark();
    launch_mix(8, x, y, 0);
    Vec<Word> z = x;
    record([&] {
        launch_mix(8, x, y, 0);
        launch_mix(8, x, z, 0);
    }).run();
    const Instant end = x.device().mark();
    end.then([] {});
    return (end - start).count() >= 0 && profile::report().size() == 1;
}

bool make_a_fault(const Vec<Word>& x) {
    Vec<Word> y(8, x.device());
    try {
        launch_guarded(8, x, y, 3);
        y.get(0);
    } catch (const KernelFault&) {
        return true;
    }
    return false;
}

bool use_a_program(const Vec<Word>& x) {
    // The word keeps it out of the disk cache.
    const Program built = Program::from_source(
        x.device(), raw_mix_source(x.device().api()) + "// include", raw_mix_options);
    const Program loaded = Program::from_binary(x.device(), built.binary());
    Vec<Word> y(256, x.device());
    built.launch(loaded.kernel_names().at(0), 8, Word{8}, x, y.slice(128, 8), Word{1});
    return y.get(135) == 8;
}

class Failures : public testing::Test {
protected:
    Failures() { intercept(); }

    static Device unopened_twin() {
        return detail::enrol({{Device::current().state().adapter}}).devices.at(0);
    }

    /// Runs `body`, which must be right or throw the failure's error. False if nothing failed.
    static bool attempt(Failure failure, long number, detail::FunctionRef<bool()> body) {
        bool right = true;
        std::exception_ptr error;
        const bool injected = inject(failure, number, [&] {
            try {
                right = body();
            } catch (...) {
                error = std::current_exception();
            }
        });
        EXPECT_TRUE(right);
        try {
            if (error) {
                std::rethrow_exception(error);
            }
        } catch (const std::bad_alloc&) {
            EXPECT_TRUE(injected && failure == Failure::host_memory);
        } catch (const OutOfMemory& typed) {
            EXPECT_TRUE(injected && failure != Failure::lost_device) << typed.what();
        } catch (const DeviceError& typed) {
            // Only a flow that runs step by step can fail after it has changed something.
            const bool half_done =
                std::string_view(typed.what()).starts_with("Flow::run is half done");
            EXPECT_TRUE(injected && (failure == Failure::lost_device ||
                                     failure == Failure::vulkan_batch || half_done))
                << typed.what();
        }
        return injected;
    }

    /// After each failure the device must work, with its data and as many resources as before.
    static void sweep(Failure failure, const Scenario& scenario) {
        const Device device = Device::current();
        const Vec x(iota<Word>(8));
        const auto recover = [&] {
            // What the failure left unreported, such as a fault.
            for (int i = 0; i < 2; ++i) {
                try {
                    device.wait();
                } catch (const std::exception&) {
                    // The last wait below must find nothing.
                }
            }
            device.wait();
            profile::report();
            // This also lets Vulkan's stream drop what its finished batches held.
            EXPECT_EQ(x.to_vector(), iota<Word>(8));
            device.clear_cache();
            return std::pair(device.memory().active, tally().handles);
        };
        // Twice, since the runtime may keep for itself a stream that the first run gave back.
        EXPECT_TRUE(scenario(x) && scenario(x));
        const auto before = recover();
        long number = 1;
        for (; !HasFailure(); ++number) {
            SCOPED_TRACE(testing::Message()
                         << "failure " << static_cast<int>(failure) << " at " << number);
            if (!attempt(failure, number, [&] { return scenario(x); })) {
                break;
            }
            EXPECT_EQ(recover(), before);
        }
        EXPECT_GT(number, 3) << "the interception is not in the way";
    }

    static void sweep_all(const Scenario& scenario) {
        sweep(Failure::host_memory, scenario);
        if (can_run(intercepts_driver(), "the driver's failures", "a driver that is intercepted")) {
            sweep(Failure::driver_memory, scenario);
            sweep(Failure::lost_device, scenario);
        }
    }
};

TEST_F(Failures, InMemory) { sweep_all(use_memory); }

TEST_F(Failures, InStreamsAndFlows) { sweep_all(use_streams_and_flows); }

TEST_F(Failures, InAFlowsVariables) { sweep_all(rotate_in_a_flow); }

TEST_F(Failures, InClocksAndCallbacks) { sweep_all(use_clocks); }

TEST_F(Failures, NeverHideAFault) { sweep_all(make_a_fault); }

class DriverFailures : public Failures {
protected:
    void SetUp() override {
        if (!intercepts_driver()) {
            GTEST_SKIP() << "the device has no driver that is intercepted";
        }
    }

    const Api api = Device::current().api();
};

TEST_F(DriverFailures, InRawPrograms) {
    sweep(Failure::driver_memory, use_a_program);
    sweep(Failure::lost_device, use_a_program);
}

TEST_F(DriverFailures, InListingAreExplainedAndListingOpensNothing) {
    const long handles = tally().handles;
    const std::size_t all = detail::list_adapters(api).adapters.size();
    long number = 1;
    while (attempt(Failure::lost_device, number++, [&] {
        const detail::Listing listing = detail::list_adapters(api);
        return listing.adapters.size() == all || !listing.problems.empty();
    })) {
    }
    EXPECT_GT(number, 3);
    EXPECT_EQ(tally().handles, handles);
}

TEST_F(DriverFailures, InOpeningAndInTheFirstLaunchCanBeRetried) {
    const Device device = unopened_twin();
    const long handles = tally().handles;
    for (long number = 1;
         attempt(Failure::driver_memory, number, [&] { return device.memory().active == 0; });
         ++number) {
        EXPECT_EQ(tally().handles, handles) << "at " << number;
    }
    const Vec x(iota<Word>(8), device);
    Vec<Word> y(8, device);
    for (long number = 1; attempt(Failure::driver_memory, number,
                                  [&] {
                                      precompile_mix(8, x, y);
                                      return true;
                                  });
         ++number) {
    }
    launch_mix(8, x, y, 1);
    EXPECT_EQ(y.get(7), 8);
}

// As with an OpenCL driver whose kernels can't reach the host's memory.
TEST_F(DriverFailures, WithoutMappedMemoryEachFaultIsStillFound) {
    const Device device = unopened_twin();
    detail::Context& context = device.state().context();
    const Vec x(iota<Word>(8), device);
    Vec<Word> y(8, device);
    // NVIDIA's OpenCL is first asked for its platform.
    const long mapping = api == Api::opencl && !device.info().software ? 2 : 1;
    EXPECT_TRUE(inject(Failure::driver_memory, mapping,
                       [&] { context.faults.alarm(context.scheduler.current_stream()); }));
    EXPECT_EQ(context.faults.alarm(context.scheduler.current_stream())->host, nullptr);
    for (int round = 0; round < 2; ++round) {
        launch_guarded(8, x, y, 100);
        EXPECT_EQ(y.get(3), 3);
        launch_guarded(8, x, y, 3);
        EXPECT_TRUE(throws<KernelFault>([&] { device.wait(); }, {"thread 3"}));
    }
}

TEST_F(DriverFailures, ALostVulkanBatchIsAnErrorForWhatNeedsIt) {
    if (api != Api::vulkan) {
        GTEST_SKIP() << "this is Vulkan's alone";
    }
    const auto lose_batches = [] {
        long number = 1;
        for (bool injected = true; injected; ++number) {
            const Device device = unopened_twin();
            Vec<Word> y(8, device);
            injected = attempt(Failure::vulkan_batch, number, [&] {
                y.fill(1);
                const Stream other(device);
                other.run([&] { y.set(0, 2); });
                other.mark();
                return y.slice(0, 2).to_vector() == Words{2, 1};
            });
        }
        std::exit(HasFailure() || number < 4 ? 2 : 0);
    };
    // Where the call threw only `OutOfMemory`, nothing has told of the lost work before the exit.
    EXPECT_EXIT(lose_batches(), testing::ExitedWithCode(1), "which is lost");
}

TEST_F(DriverFailures, ATrapLosesACudaDevice) {
    if (api != Api::cuda) {
        GTEST_SKIP() << "only CUDA has a sure way to lose a device";
    }
    const auto trap = [] {
        std::optional<Vec<Word>> y = Vec<Word>(8);
        Program::from_source(y->device(), "__global__ void stop() { __trap(); }").launch("stop", 1);
        const bool refused = throws<DeviceError>([&] { y->get(0); }) &&
                             throws<DeviceError>([&] { y->device().wait(); }) &&
                             throws<DeviceError>([&] { launch_mix(8, *y, *y, 0); });
        y.reset();
        Device::current().clear_cache();
        std::exit(refused ? 0 : 1);
    };
    EXPECT_EXIT(trap(), testing::ExitedWithCode(0), "");
}

TEST_F(DriverFailures, WithoutDoubleItsArithmeticRunsInSoftware) {
    if (api != Api::vulkan) {
        GTEST_SKIP() << "only Vulkan's features can be hidden";
    }
    without_double([] {
        const Device device = detail::enrol(detail::list_adapters(Api::vulkan)).devices.at(0);
        ASSERT_FALSE(device.has(Feature::f64));
        const Array x = Array::from({1.F, 2.F}, {2, 1}, device);
        EXPECT_EQ(mean(matmul(x, x.transpose()) * 0.5).item<float>(), 1.125F);
        const Array wide = Array::from({1.0, 2.0}, {2}, device);
        EXPECT_EQ(to_string(wide.flip(0)), "[2. 1.]");
        profile::reset();
        profile::enable(true);
        EXPECT_EQ(matmul(wide, wide).item<double>(), 5);
        EXPECT_EQ((Array::from<std::uint8_t>({7}, {1}, device) / 255).item<double>(), 7.0 / 255);
        EXPECT_EQ(mean(x > 1).item<double>(), 0.5);
        const auto software_rows = [] {
            return std::ranges::count_if(profile::report(), [](const auto& row) {
                return row.name.ends_with(" [software double]");
            });
        };
        EXPECT_GE(software_rows(), 3);
        profile::reset();
        EXPECT_EQ(sum(x * x).item<float>(), 5);
        EXPECT_EQ(software_rows(), 0);
        profile::enable(false);
    });
}

TEST_F(DriverFailures, AFullDeviceRefusesMoreAndKeepsItsData) {
    const Device device = Device::current();
    if (device.info().software || std::getenv("WEFT_TEST_ALONE") == nullptr) {
        GTEST_SKIP() << "it fills a GPU, so it needs one, and WEFT_TEST_ALONE=1";
    }
    const std::size_t limit = device.set_memory_limit(SIZE_MAX);
    const std::size_t count =
        std::min(device.info().memory / 16, device.info().max_buffer) / sizeof(Word);
    std::vector<Vec<Word>> all;
    const auto fill_up = [&] {
        while (all.size() * count * sizeof(Word) <= device.info().memory) {
            all.emplace_back(count, static_cast<Word>(all.size()));
        }
    };
    EXPECT_TRUE(throws<OutOfMemory>(fill_up, {"no room"}));
    for (std::size_t i = 0; i < all.size(); ++i) {
        EXPECT_EQ(all[i].get(count - 1), i);
    }
    all.pop_back();
    EXPECT_EQ(Vec<Word>(count / 2, 7).get(count / 2 - 1), 7) << "the cache makes way";
    all.clear();
    device.clear_cache();
    device.set_memory_limit(limit);
}

}  // namespace
}  // namespace weft::test
