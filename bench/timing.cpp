#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>

namespace bench {
namespace {

// The host's clock is the one that all APIs share. A sample this long hides the cost of its wait.
constexpr double sample_seconds = 0.01;

double time_batch(const Contender& contender, int runs) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) {
        contender.start();
    }
    contender.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Finding the number also warms the device up.
int runs_per_sample(const Contender& contender) {
    time_batch(contender, 1);
    int runs = 1;
    while (time_batch(contender, runs) < sample_seconds) {
        runs *= 2;
    }
    return runs;
}

Timing summarize(std::vector<double> samples) {
    std::ranges::sort(samples);
    const std::size_t last = samples.size() - 1;
    const double median = (samples[last / 2] + samples[last - last / 2]) / 2;
    return {median, (samples[last - last / 4] - samples[last / 4]) / median};
}

}  // namespace

std::vector<Timing> time_in_turns(std::span<const Contender> contenders, int rounds) {
    const std::size_t count = contenders.size();
    std::vector<int> runs(count);
    std::ranges::transform(contenders, runs.begin(), runs_per_sample);

    const auto pause = std::ranges::max(contenders, {}, &Contender::lingers).lingers;
    std::vector<std::vector<double>> samples(count);
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t turn = 0; turn < count; ++turn) {
            const std::size_t i = round % 2 == 0 ? turn : count - 1 - turn;
            if (pause.count() != 0) {
                // All rest alike, and then wake their threads before the clock starts.
                std::this_thread::sleep_for(pause);
                time_batch(contenders[i], runs[i] > 1 ? 1 : 0);
            }
            samples[i].push_back(time_batch(contenders[i], runs[i]) / runs[i]);
        }
    }
    std::vector<Timing> timings(count);
    std::ranges::transform(samples, timings.begin(), summarize);
    return timings;
}

}  // namespace bench
