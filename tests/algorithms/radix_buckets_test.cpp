// The cpu device's sort leaves no thread with much of the work, however the keys are spread. Its
// results can't show that, so this calls the kernels that choose its buckets.
#include "algorithms/sort/radix_buckets.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "algorithms/support.hpp"

namespace weft::test {
namespace {

/// The share of the keys that lies in the largest of the buckets that a single thread must sort.
double largest_bucket(const std::vector<std::uint64_t>& keys, std::size_t shares) {
    using namespace detail::radix::on_host;
    const auto order = detail::key_order<std::uint64_t>(false);
    const TrieShape shape(keys.size(), shares);
    std::vector<std::uint64_t> samples(shape.samples);
    for (std::size_t i = 0; i < samples.size(); ++i) {
        draw_sample<std::uint64_t>(Thread(Space(samples.size()), i, 0, 0), keys, keys.size(), order,
                                   samples[i]);
    }
    std::ranges::sort(samples);
    std::vector<TrieNode> nodes(TrieShape::nodes);
    std::vector<TrieCell> cells(shape.cells());
    build_trie(Thread(Space(1), 0, 0, 0), samples, nodes, cells, shape);

    std::vector<std::size_t> counts(buckets);
    count_by(keys.data(), {0, keys.size()}, Encoder<std::uint64_t>(order),
             BucketFinder(nodes, cells, shape, 0), counts.data());
    std::size_t largest = 0;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
        largest = std::max(largest, is_equality_bucket(bucket) ? 0 : counts[bucket]);
    }
    return static_cast<double>(largest) / static_cast<double>(keys.size());
}

TEST(RadixBuckets, StaySmallHoweverKeysAreSpread) {
    using Bits = std::uint64_t;
    const std::size_t length = 32'768;
    std::vector<Bits> periodic = iota<Bits>(length);
    for (Bits& key : periodic) {
        key = key % 32 << 40 | key;
    }
    const std::vector<std::vector<Bits>> inputs{
        random_bits<Bits>(length),
        iota<Bits>(length),
        periodic,
        generate(length, [](Bits bits) { return bits >> (bits % 64); }),
        generate(length,
                 [](Bits bits) { return bits % 100 < 5 ? bits >> (bits % 100 * 12) : bits >> 60; }),
        generate(length, [](Bits bits) { return bits % 50 == 0 ? bits : 0; }),
        generate(length, [](Bits bits) { return bits % 50 == 0 ? bits : ~Bits{0}; }),
        generate(length, [](Bits bits) { return bits % 10 * 0x9E37'79B9'7F4A'7C15; })};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        // Twice a share allows for the sample's error.
        EXPECT_LT(largest_bucket(inputs[i], 64), 2.0 / 64) << "input " << i;
    }
}

}  // namespace
}  // namespace weft::test
