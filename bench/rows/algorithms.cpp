// The parallel algorithms, beside CUB.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>

#include <weft/copy_if.hpp>
#include <weft/histogram.hpp>
#include <weft/reduce.hpp>
#include <weft/scan.hpp>
#include <weft/sort.hpp>

#include "cuda/algorithm_peers.hpp"
#include "data.hpp"
#include "trial.hpp"

namespace bench {
namespace {

using Word = std::uint32_t;
using Words = std::vector<Word>;

template <class T = Word>
std::vector<T> random_words(std::size_t count) {
    return tabulate(count, [random = Random()](std::size_t i) { return T(random.bits(i)); });
}

template <class T>
auto equal_to(const std::vector<T>& exact) {
    return [&exact](std::span<const T> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{1.0 * exact[i]}; });
    };
}

Work keys_of(std::size_t count) { return {std::to_string(count), 1.0 * count, "Gkey/s"}; }

void run_reduce(Trial& trial) {
    const Words words = random_words(trial.scaled(1 << 28));
    const Words exact{std::reduce(words.begin(), words.end())};
    const weft::Vec<Word> in(words);
    weft::Vec<Word> out(1);
    trial.compare({std::to_string(in.size()), 4.0 * in.size(), "GB/s"}, 1, equal_to(exact),
                  weft_side(out, [&] { weft::reduce_into(out, in, 0); }),
                  cuda::if_present([&] { return cuda::cub_sum(words); }));
}

void run_scan(Trial& trial) {
    const Words words = random_words(trial.scaled(1 << 28));
    Words exact(words.size());
    std::inclusive_scan(words.begin(), words.end(), exact.begin());
    const weft::Vec<Word> in(words);
    weft::Vec<Word> out(in.size());
    trial.compare({std::to_string(in.size()), 8.0 * in.size(), "GB/s"}, in.size(), equal_to(exact),
                  weft_side(out, [&] { weft::inclusive_scan(in, out); }),
                  cuda::if_present([&] { return cuda::cub_inclusive_sum(words); }));
}

/// The tolerance is loose, since CUB's scan carries one running total from tile to tile.
Expected near_sum(double exact) { return {exact, 1e-4 * exact}; }

void run_float_reduce(Trial& trial) {
    const std::vector<float> floats = random_floats(trial.scaled(1 << 28), 0, 1);
    const auto check = [exact = std::accumulate(floats.begin(), floats.end(), 0.0)](
                           std::span<const float> actual) {
        check_each(actual, [&](std::size_t) { return near_sum(exact); });
    };
    const weft::Vec<float> in(floats);
    weft::Vec<float> out(1);
    trial.compare({std::to_string(in.size()), 4.0 * in.size(), "GB/s"}, 1, check,
                  weft_side(out, [&] { weft::reduce_into(out, in, 0); }),
                  cuda::if_present([&] { return cuda::cub_sum(floats); }));
}

void run_float_scan(Trial& trial) {
    const std::vector<float> floats = random_floats(trial.scaled(1 << 28), 0, 1);
    std::vector<float> exact(floats.size());
    std::ranges::transform(floats, exact.begin(), [sum = 0.0](float next) mutable {
        return static_cast<float>(sum += next);
    });
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) { return near_sum(exact[i]); });
    };
    const weft::Vec<float> in(floats);
    weft::Vec<float> out(in.size());
    trial.compare({std::to_string(in.size()), 8.0 * in.size(), "GB/s"}, in.size(), check,
                  weft_side(out, [&] { weft::inclusive_scan(in, out); }),
                  cuda::if_present([&] { return cuda::cub_inclusive_sum(floats); }));
}

void run_copy_if(Trial& trial) {
    const auto is_odd = [](Word value) { return value % 2 != 0; };
    const Words words = random_words(trial.scaled(1 << 27));
    Words exact;
    std::ranges::copy_if(words, std::back_inserter(exact), is_odd);
    const weft::Vec<Word> in(words);
    weft::Vec<Word> out;
    trial.compare(keys_of(in.size()), exact.size(), equal_to(exact),
                  weft_side(out, [&] { out = weft::copy_if(in, is_odd); }),
                  cuda::if_present([&] { return cuda::cub_select_odd(words); }));
}

void run_histogram(Trial& trial) {
    const std::vector<std::uint8_t> bytes = random_bytes(trial.scaled(1 << 28));
    std::vector<std::uint64_t> exact(256);
    for (const std::uint8_t byte : bytes) {
        ++exact[byte];
    }
    const weft::Vec<std::uint8_t> in(bytes);
    weft::Vec<std::uint64_t> out;
    trial.compare({std::to_string(in.size()), 1.0 * in.size(), "GB/s"}, 256, equal_to(exact),
                  weft_side(out, [&] { out = weft::histogram(in, 256, 0, 256); }),
                  cuda::if_present([&] { return cuda::cub_histogram(bytes); }));
}

/// Sorting the keys again on the host would take longer than all else, so it checks their order,
/// and a sum of their hashes.
template <class Key, class Less, class Peer>
void compare_sorts(Trial& trial, std::size_t count, Less less, const Peer& peer) {
    const std::vector<Key> words = random_words<Key>(count);
    const Random hash;
    const auto digest = [&](std::span<const Key> keys) {
        return std::transform_reduce(keys.begin(), keys.end(), std::uint64_t{0}, std::plus<>{},
                                     [&](Key key) { return hash.bits(key); });
    };
    const auto check = [&, exact = digest(words)](std::span<const Key> actual) {
        if (!std::ranges::is_sorted(actual) || digest(actual) != exact) {
            throw std::runtime_error("the keys are out of order, or have changed");
        }
    };
    const weft::Vec<Key> in(words);
    weft::Vec<Key> out(count);
    const auto sort = [&] {
        out.copy_from(in);
        weft::sort(out, less);
    };
    trial.compare(keys_of(count), count, check, weft_side(out, sort),
                  cuda::if_present([&] { return peer(words); }));
}

template <class Key>
void run_radix_sort(Trial& trial) {
    compare_sorts<Key>(trial, trial.scaled((1 << 30) / sizeof(Key)), std::less<>{},
                       [](const auto& keys) { return cuda::cub_radix_sort(keys); });
}

void run_merge_sort(Trial& trial) {
    compare_sorts<Word>(
        trial, trial.scaled(1 << 25), [](Word a, Word b) { return a < b; },
        [](const auto& keys) { return cuda::cub_merge_sort(keys); });
}

const Row reduce_row("vec-reduce", run_reduce);
const Row scan_row("vec-scan", run_scan);
const Row float_reduce_row("vec-reduce-f32", run_float_reduce);
const Row float_scan_row("vec-scan-f32", run_float_scan);
const Row copy_if_row("vec-copy-if", run_copy_if);
const Row histogram_row("vec-histogram", run_histogram);
const Row radix_sort_row("vec-radix-sort", run_radix_sort<Word>);
const Row wide_radix_sort_row("vec-radix-sort-u64", run_radix_sort<std::uint64_t>);
const Row merge_sort_row("vec-merge-sort", run_merge_sort);

}  // namespace
}  // namespace bench
