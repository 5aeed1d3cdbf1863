// What needs a process of its own. Each death test starts this program afresh.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <functional>
#include <sstream>
#include <thread>

#include <weft/elementwise.hpp>
#include <weft/flow.hpp>
#include <weft/reductions.hpp>
#include <weft/stream.hpp>

#include "harness/fixtures.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/kernels.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

struct Globals {
    std::optional<Vec<Word>> vec;
    std::optional<Stream> stream;
    std::optional<Instant> instant;
    Flow flow;
} globals;

[[noreturn]] void exit_with_work_in_flight() {
    globals.vec.emplace(1000);
    globals.stream.emplace();
    globals.flow = record([] { launch_spin(*globals.vec, 50'000); });
    globals.stream->run([] { globals.flow.run(); });
    globals.instant = globals.stream->mark();
    launch_mix(1000, *globals.vec, *globals.vec, 1);
    std::exit(0);
}

TEST(Process, GlobalsOutliveMainInSilence) {
    EXPECT_EXIT(exit_with_work_in_flight(), testing::ExitedWithCode(0), "^$");
}

TEST(Process, PrintsTheProfileAndUnthrownFaultsAtExit) {
    const ScopedVariable profile("WEFT_PROFILE", "shapes");
    const auto body = [] {
        Vec<Word> y(6);
        launch_mix(Space(3, 2), y, y, 0);
        launch_guarded(6, y, y, 0);
        std::exit(0);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(1), "a bad word.* 1 .*mix \\[3x2x1\\]");
}

TEST(Process, SurvivesAnythingThatACallbackLeavesUnthrown) {
    const auto body = [] {
        Device::current().mark().then([] { throw 1; });
        std::exit(0);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(1), "a callback threw");
}

[[noreturn]] void exit_after_a_fault(int status, bool catches) {
    // Buffered, so that the text appears only if the exit flushes it.
    static std::array<char, 256> buffer;
    std::setvbuf(stderr, buffer.data(), _IOFBF, buffer.size());
    std::atexit([] { std::fputs("the handler ran", stderr); });
    Vec<Word> y(6);
    launch_guarded(6, y, y, 0);
    if (catches) {
        EXPECT_TRUE(throws<KernelFault>([&] { y.get(0); }));
    }
    std::exit(status);
}

TEST(Process, AFaultThatNothingThrewFailsTheExitAfterOtherHandlers) {
    EXPECT_EXIT(exit_after_a_fault(0, false), testing::ExitedWithCode(1),
                "a bad word.*handler ran");
    EXPECT_EXIT(exit_after_a_fault(7, false), testing::ExitedWithCode(7), "a bad word");
    EXPECT_EXIT(exit_after_a_fault(0, true), testing::ExitedWithCode(0), "^the handler ran$");
}

[[noreturn]] void fork_beside_busy_threads() {
    const Device cpu = Device::select("cpu");
    const Array a = ones({1 << 18}, DType::f32, cpu);
    Vec<Word> y(1 << 16, cpu);
    const Flow flow = record([&] { y.fill(3); });
    std::atomic<bool> stop = false;
    std::vector<std::jthread> threads;
    for (const std::function<void()>& work :
         std::vector<std::function<void()>>{[&] { sum(exp(a)).eval(); }, [&] { flow.run(); },
                                            [&] {
                                                cpu.mark().then([] {});
                                                cpu.wait();
                                            }}) {
        threads.emplace_back([&stop, work] {
            while (!stop) {
                work();
            }
        });
        work();
    }
    int failures = 0;
    for (int round = 0; round < 10; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            flow.run();
            cpu.wait();
            _exit(sum(a * 2).item<float>() == 1 << 19 && y.get(9) == 3 ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        failures += status != 0 ? 1 : 0;
    }
    stop = true;
    threads.clear();
    std::exit(failures);
}

TEST(Process, TheChildOfAForkUsesTheCpuDeviceThoughOtherThreadsWere) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "g++'s AddressSanitizer may hold its own list of threads locked across a fork";
#endif
    EXPECT_EXIT(fork_beside_busy_threads(), testing::ExitedWithCode(0), "");
}

[[noreturn]] void exit_with_the_number_of_apis_loaded() {
    const Vec<Word> y(1);
    std::stringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    int count = 0;
    for (const char* library : {"libnvrtc.so", "libOpenCL.so", "libvulkan.so", "libweft_metal"}) {
        count += maps.str().find(library) != std::string::npos ? 1 : 0;
    }
    std::exit(count);
}

TEST(Process, NamingAnApiStartsNoOther) {
    const Api api = Device::current().api();
    const ScopedVariable device("WEFT_DEVICE", to_string(api));
    EXPECT_EXIT(exit_with_the_number_of_apis_loaded(),
                testing::ExitedWithCode(api == Api::cpu ? 0 : 1), "");
}

TEST(Process, AGpuRefusesTheChildOfAFork) {
    if (Device::current().api() == Api::cpu) {
        GTEST_SKIP() << "the cpu device has no driver";
    }
    std::optional<Vec<Word>> y = Vec<Word>{4};
    Device::current().wait();
    const pid_t child = fork();
    if (child == 0) {
        const bool refused = throws<DeviceError>([&] { y->get(0); }, {"fork"});
        y.reset();
        _exit(refused ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(y->get(0), 4);
}

// The cache tests run this in other processes.
TEST(Process, LaunchesOneKernel) {
    Vec<Word> y{1, 2};
    launch_add_constant(y, 40);
    EXPECT_EQ(y.to_vector(), (std::vector<Word>{41, 42}));
}

/// Whether `count` processes at once all get the right result.
testing::AssertionResult run_processes(int count, const fs::path& cache) {
    const ScopedVariable folder("WEFT_CACHE_DIR", cache);
    std::vector<FILE*> children(count);
    const std::string command =
        "exec /proc/" + std::to_string(getpid()) + "/exe --gtest_filter=Process.LaunchesOneKernel";
    for (FILE*& child : children) {
        child = popen(command.c_str(), "r");
    }
    std::string failures;
    for (FILE* child : children) {
        std::string output;
        for (int next = 0; (next = std::fgetc(child)) != EOF;) {
            output += static_cast<char>(next);
        }
        if (const int status = pclose(child); status != 0) {
            failures += "one ended with status " + std::to_string(status) + ":\n" + output;
        }
    }
    return failures.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << failures;
}

TEST(Process, TheKernelCacheSurvivesRacesAndDamage) {
    if (Device::current().api() == Api::cpu) {
        GTEST_SKIP() << "the cpu device compiles nothing";
    }
    const ScratchFolder folder;
    const detail::DiskCache cache(folder.path(), SIZE_MAX);
    ASSERT_TRUE(run_processes(8, folder.path()));
    const detail::DiskCache::Totals whole = cache.usage();
    // Vulkan's others are its probes of `fma`, for `float` and `double`.
    EXPECT_EQ(whole.entries, Device::current().api() == Api::vulkan ? 3 : 1);

    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
        fs::resize_file(entry.path(), entry.file_size() / 2);
    }
    EXPECT_TRUE(run_processes(1, folder.path()));
    EXPECT_GT(cache.usage().bytes, whole.bytes * 3 / 4);

    std::ofstream(folder.path() / "file") << "in the way";
    EXPECT_TRUE(run_processes(1, folder.path() / "file" / "cache"));
}

}  // namespace
}  // namespace weft::test
