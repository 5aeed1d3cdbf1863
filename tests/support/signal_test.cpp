// The program's signals stay its own. Each death test starts this program afresh, so that no
// driver has been started yet.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <limits>
#include <sstream>
#include <thread>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"
#include "support/libraries/driver_scope.hpp"
#include "support/threads/parallel.hpp"

namespace weft::test {
namespace {

using SignalAction = struct sigaction;

std::atomic<int> deliveries = 0;

void count_delivery(int /*number*/, siginfo_t* /*info*/, void* /*context*/) { ++deliveries; }

void handle(int number) {
    SignalAction action{};
    action.sa_sigaction = count_delivery;
    action.sa_flags = SA_SIGINFO;
    sigaddset(&action.sa_mask, SIGALRM);
    sigaction(number, &action, nullptr);
}

/// A line for each signal, and one for the signal stack.
std::string describe_signals() {
    std::ostringstream text;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number <= SIGRTMAX; ++number) {
        SignalAction action{};
        sigaction(number, nullptr, &action);
        text << number << ": " << sigismember(&blocked, number) << ' '
             << reinterpret_cast<void*>(action.sa_handler);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
            text << ' ' << action.sa_flags << ' ' << sigismember(&action.sa_mask, SIGALRM);
        }
        text << '\n';
    }
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    text << stack.ss_sp << ' ' << stack.ss_flags << '\n';
    return text.str();
}

[[noreturn]] void exit_with_whether_signals_change() {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGXFSZ}) {
        handle(number);
    }
    std::signal(SIGUSR2, SIG_IGN);
    const std::string before = describe_signals();
    const auto compare = [&](const char* step) {
        if (const std::string now = describe_signals(); now != before) {
            std::cerr << step << " changed\n" << before << "to\n" << now;
            std::exit(1);
        }
    };
    (void)Device::all();
    compare("listing");
    const Array x = ones({64, 64});
    compare("opening");
    const float total = sum(x + x).item<float>();
    compare("compiling");
    const Array square = ones({64, 64}, DType::f32, Device::select("cpu"));
    matmul(square, square).eval();
    compare("multiplying");
    std::exit(total == 2 * 64 * 64 ? 0 : 2);
}

TEST(Signals, AreAsBeforeOnceADeviceHasBeenUsed) {
    EXPECT_EXIT(exit_with_whether_signals_change(), testing::ExitedWithCode(0), "");
    // The kernel cache is now warm, and PoCL leaves it to a compilation to start LLVM.
    const ScopedVariable late("POCL_SIGFPE_HANDLER", "0");
    EXPECT_EXIT(exit_with_whether_signals_change(), testing::ExitedWithCode(0), "");
}

TEST(Signals, AHandlerThatIsSetWhileADriverStartsIsKept) {
    const auto body = [] {
        {
            const detail::DriverScope scope;
            std::thread(handle, SIGUSR1).join();
        }
        std::raise(SIGUSR1);
        std::exit(deliveries);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(1), "");
}

TEST(Signals, OneThatArrivesWhileADriverHasItReachesTheProgram) {
    const auto body = [] {
        handle(SIGUSR1);
        {
            const detail::DriverScope scope;
            // A function of the C library stands in for a driver's handler. `_exit` would be
            // AddressSanitizer's, whose handlers count as the program's.
            std::signal(SIGUSR1, reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "_Exit")));
            std::raise(SIGUSR1);
            // A scope that begins now must not take that handler for the program's.
            const detail::DriverScope later;
        }
        std::exit(deliveries);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(1), "");
}

TEST(Signals, ThePoolLeavesThemToTheProgramsThreads) {
    const ScopedVariable threads("WEFT_NUM_THREADS", "4");
    const auto body = [] {
        detail::parallel_for(100, 1, [](std::size_t, std::size_t) {});
        sigset_t awaited;
        sigemptyset(&awaited);
        sigaddset(&awaited, SIGTERM);
        pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
        kill(getpid(), SIGTERM);
        int number = 0;
        sigwait(&awaited, &number);
        std::exit(number);
    };
    EXPECT_EXIT(body(), testing::ExitedWithCode(SIGTERM), "");
}

template <class T>
void check_array_division() {
    constexpr T least = std::numeric_limits<T>::min();
    const Array x = Array::from(std::vector<T>{7, least, least, 7});
    const Array y = Array::from(std::vector<T>{0, -1, 0, 2});
    EXPECT_EQ(floor_divide(x, y).to_vector<T>(), (std::vector<T>{0, least, 0, 3}));
    EXPECT_EQ((x % y + fmod(x, y)).to_vector<T>(), (std::vector<T>{0, 0, 0, 2}));
}

TEST(IntegerDivision, OfArraysIsNumPysAndNeverTraps) {
    check_array_division<std::int32_t>();
    check_array_division<std::int64_t>();
}

void divide_all_ways(const std::int64_t& x, const std::int64_t& y, std::int64_t& sum) {
    const auto high = [](std::int64_t value) { return static_cast<std::int32_t>(value >> 32); };
    sum = x / y;
    sum ^= high(x) % static_cast<std::int32_t>(y);
    sum ^= static_cast<std::uint32_t>(x) / static_cast<std::uint32_t>(y);
    sum ^= static_cast<std::int64_t>(static_cast<std::uint64_t>(x) % static_cast<std::uint64_t>(y));
}

TEST(IntegerDivision, ThatIsUndefinedInAnUncheckedKernelSpoilsOnlyItsOwnResult) {
    if (checked_mode()) {
        GTEST_SKIP() << "checked mode guards even an unchecked launch";
    }
    if (const DeviceInfo& info = Device::current().info();
        info.api == Api::metal && info.software) {
        GTEST_SKIP() << "the stand-in divides as the host does, where Metal promises not to trap";
    }
    const Vec<std::int64_t> x{7, std::numeric_limits<std::int64_t>::min(), -100, 100};
    const Vec<std::int64_t> y{0, -1, -1, 7};
    Vec<std::int64_t> results(x.size());
    launch<divide_all_ways>(Space(x.size()).unchecked(), x, y, results);
    for (const std::size_t i : {2, 3}) {
        std::int64_t expected = 0;
        divide_all_ways(x.get(i), y.get(i), expected);
        EXPECT_EQ(results.get(i), expected);
    }
}

}  // namespace
}  // namespace weft::test
