// A most-significant-digit radix sort for the host's threads. A GPU passes over all its keys once
// for each byte, but here memory is slow and caches are large. So the keys are dealt into buckets
// by their highest bits that differ, until a bucket fits in the cache. There two passes order it by
// enough bits that few keys still tie, however wide they are. Every step is stable, and moves keys
// between the given memory and a spare copy.
#include "algorithms/sort/radix_host.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/sort/radix_keys.hpp"
#include "runtime/launch/generated_kernel.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail {
namespace {

/// Up to here, insertion costs less than counting.
constexpr std::size_t max_inserted = 24;
/// This many bytes of keys and values, and their spare copy, fit in a second-level cache.
constexpr std::size_t max_cached_bytes = std::size_t{256} << 10;
/// Fewer keys are not worth waking another thread for.
constexpr std::size_t keys_per_task = std::size_t{16} << 10;

/// The first-level cache holds a line for each bucket that is being filled from memory.
constexpr unsigned bucket_bits = 8;
constexpr unsigned max_digit_bits = 11;

using Places = std::array<std::size_t, 1 << bucket_bits>;

/// What a launch passes.
struct SortParams {
    KeyOrder keys;
    std::size_t rows;
    std::size_t length;
    std::size_t value_bytes;
};

/// Some neighbouring bits of an encoded key.
struct Digit {
    unsigned shift;
    unsigned bits;

    std::size_t values() const { return std::size_t{1} << bits; }
    std::size_t of(std::uint64_t key) const { return key >> shift & (values() - 1); }
};

/// `radix::ordered_bits` for integers, in one instruction. `RealEncoder` is the same for floats.
template <class Key>
struct IntegerEncoder {
    explicit IntegerEncoder(KeyOrder order) : flipped(radix::ordered_bits(Key{0}, order)) {}
    Key operator()(Key key) const { return key ^ flipped; }

    Key flipped;
};

template <class Key>
struct RealEncoder {
    explicit RealEncoder(KeyOrder order)
        : infinity(sign - (sign >> order.exponent_bits)), flipped(order.descending ? ~Key{0} : 0) {}

    // It has no branch, since the signs of real data can't be predicted.
    Key operator()(Key key) const {
        const Key magnitude = key & (sign - 1);
        const auto negative = static_cast<Key>(-static_cast<Key>(key >= sign));
        const auto nan = static_cast<Key>(-static_cast<Key>(magnitude > infinity));
        return ((sign + ((magnitude ^ negative) - negative)) | nan) ^ flipped;
    }

    static constexpr auto sign = static_cast<Key>(Key{1} << (8 * sizeof(Key) - 1));
    Key infinity;
    Key flipped;
};

template <class Key, class Encoder>
class MsdSorter {
public:
    /// `data` is the keys, the values, and a spare copy of each.
    MsdSorter(const SortParams& order, void* const* data)
        : encode_(order.keys),
          value_bytes_(order.value_bytes),
          keys_{static_cast<Key*>(data[0]), static_cast<Key*>(data[2])},
          values_{static_cast<std::byte*>(data[1]), static_cast<std::byte*>(data[3])} {}

    void sort_rows(std::size_t rows, std::size_t length) const {
        parallel_for(rows, divide_up(keys_per_task, length),
                     [&](std::size_t first, std::size_t end) {
                         for (std::size_t row = first; row < end; ++row) {
                             sort({row * length, (row + 1) * length, false});
                         }
                     });
    }

private:
    /// A range of keys that is in its final place as a whole, but not yet sorted within.
    struct KeyRange {
        std::size_t begin;
        std::size_t end;
        /// Whether they are now in the spare copy.
        bool spare;

        std::size_t size() const { return end - begin; }
    };

    std::span<const Key> keys_of(KeyRange run) const {
        return {keys_[run.spare] + run.begin, run.size()};
    }

    /// Leaves the run in the given memory.
    void sort(KeyRange run) const {
        if (run.size() <= max_inserted) {
            bring_back(run);
            insert_each(run);
        } else if (run.size() * (sizeof(Key) + value_bytes_) <= max_cached_bytes) {
            sort_in_cache(run);
        } else {
            sort_by_buckets(run);
        }
    }

    void bring_back(KeyRange run) const {
        if (!run.spare) {
            return;
        }
        parallel_copy(keys_[0] + run.begin, keys_[1] + run.begin, run.size() * sizeof(Key));
        if (value_bytes_ != 0) {
            const std::size_t offset = run.begin * value_bytes_;
            parallel_copy(values_[0] + offset, values_[1] + offset, run.size() * value_bytes_);
        }
    }

    /// Calls `body(move)`, where `move(to, from)` copies one value between those two copies.
    template <class Body>
    void with_values(bool to_spare, bool from_spare, const Body& body) const {
        const auto mover = [to = values_[to_spare], from = values_[from_spare]](auto word) {
            return [=](std::size_t place, std::size_t source) {
                std::memcpy(to + place * sizeof(word), from + source * sizeof(word), sizeof(word));
            };
        };
        switch (value_bytes_) {
        case 0: return body([](std::size_t, std::size_t) {});
        case 4: return body(mover(std::uint32_t{}));
        case 8: return body(mover(std::uint64_t{}));
        default:
            return body([to = values_[to_spare], from = values_[from_spare], bytes = value_bytes_](
                            std::size_t place, std::size_t source) {
                std::memcpy(to + place * bytes, from + source * bytes, bytes);
            });
        }
    }

    void insert_each(KeyRange run) const {
        const Encoder encode = encode_;
        Key* const keys = keys_[0];
        for (std::size_t next = run.begin + 1; next < run.end; ++next) {
            const Key key = keys[next];
            std::size_t place = next;
            for (; place != run.begin && encode(key) < encode(keys[place - 1]); --place) {
                keys[place] = keys[place - 1];
            }
            keys[place] = key;
            if (value_bytes_ != 0 && place != next) {
                const auto value = [&](std::size_t i) { return values_[0] + i * value_bytes_; };
                // The run's place in the spare copy is free.
                std::byte* const held = values_[1] + next * value_bytes_;
                std::copy(value(next), value(next + 1), held);
                std::copy_backward(value(place), value(next), value(next + 1));
                std::copy_n(held, value_bytes_, value(place));
            }
        }
    }

    /// The bits in which any of the run's encoded keys differs from the encoding of `other`.
    Key differing_bits(KeyRange run, Key other) const {
        Key bits = 0;
        for (const Key key : keys_of(run)) {
            bits |= encode_(key) ^ encode_(other);
        }
        return bits;
    }

    /// Moves each key to the other copy, at the next place of its digit. Places count from
    /// `origin`.
    template <class Place>
    void scatter(KeyRange run, Digit digit, std::size_t origin, Place* places) const {
        with_values(
            !run.spare, run.spare,
            [=, encode = encode_, from = keys_[run.spare], to = keys_[!run.spare]](auto move) {
                for (std::size_t i = run.begin; i < run.end; ++i) {
                    const Key key = from[i];
                    const std::size_t place = origin + places[digit.of(encode(key))]++;
                    to[place] = key;
                    move(place, i);
                }
            });
    }

    /// Not inlined, so that its counts are off the stack while ties are sorted.
    [[gnu::noinline]] void sort_by_two_digits(KeyRange run, Digit low, Digit high) const {
        std::array<std::uint32_t, 1 << max_digit_bits> lows;
        std::array<std::uint32_t, 1 << max_digit_bits> highs;
        std::fill_n(lows.begin(), low.values(), 0);
        std::fill_n(highs.begin(), high.values(), 0);
        for (const Encoder encode = encode_; const Key key : keys_of(run)) {
            ++lows[low.of(encode(key))];
            ++highs[high.of(encode(key))];
        }
        std::exclusive_scan(lows.begin(), lows.begin() + low.values(), lows.begin(), 0U);
        std::exclusive_scan(highs.begin(), highs.begin() + high.values(), highs.begin(), 0U);
        scatter(run, low, run.begin, lows.data());
        scatter({run.begin, run.end, !run.spare}, high, run.begin, highs.data());
    }

    void sort_in_cache(KeyRange run) const {
        const unsigned width = std::bit_width(differing_bits(run, keys_of(run)[0]));
        // With 16 times as many values as keys, few keys share one.
        const unsigned wanted = std::bit_width(run.size()) + 4;
        const unsigned bits = std::min({width, wanted, 2 * max_digit_bits});
        const unsigned shift = width - bits;
        if (bits != 0) {
            sort_by_two_digits(run, {shift, bits / 2}, {shift + bits / 2, bits - bits / 2});
        }
        bring_back(run);
        if (shift != 0) {
            sort_ties(run, shift);
        }
    }

    /// Sorts each stretch of keys whose encodings differ only in their lowest `bits`.
    void sort_ties(KeyRange run, unsigned bits) const {
        const auto tie = [bits, encode = encode_](Key a, Key b) {
            return (encode(a) ^ encode(b)) >> bits == 0;
        };
        const Key* const keys = keys_[0];
        for (std::size_t next = run.begin + 1; next < run.end; ++next) {
            if (tie(keys[next - 1], keys[next])) {
                const std::size_t first = next - 1;
                while (next < run.end && tie(keys[first], keys[next])) {
                    ++next;
                }
                sort({first, next, false});
            }
        }
    }

    /// Deals the run out by its highest byte that differs. Threads take a chunk of it each, and
    /// then buckets.
    void sort_by_buckets(KeyRange run) const {
        const std::size_t chunk_length =
            std::max(keys_per_task, divide_up(run.size(), 4 * host_threads()));
        const std::size_t chunks = divide_up(run.size(), chunk_length);
        const auto for_chunks = [&](FunctionRef<void(std::size_t, KeyRange)> body) {
            parallel_for(chunks, 1, [&](std::size_t first, std::size_t end) {
                for (std::size_t chunk = first; chunk < end; ++chunk) {
                    const std::size_t begin = run.begin + chunk * chunk_length;
                    body(chunk, {begin, std::min(begin + chunk_length, run.end), run.spare});
                }
            });
        };

        std::atomic<Key> differing = 0;
        for_chunks([&](std::size_t, KeyRange chunk) {
            differing |= differing_bits(chunk, keys_of(run)[0]);
        });
        const unsigned width = std::bit_width(differing.load());
        if (width == 0) {
            bring_back(run);
            return;
        }
        const Digit digit{std::max(width, bucket_bits) - bucket_bits, bucket_bits};

        std::vector<Places> places(chunks);
        for_chunks([&](std::size_t number, KeyRange chunk) {
            Places counts{};
            for (const Encoder encode = encode_; const Key key : keys_of(chunk)) {
                ++counts[digit.of(encode(key))];
            }
            places[number] = counts;
        });
        std::size_t place = 0;
        for (std::size_t bucket = 0; bucket < digit.values(); ++bucket) {
            for (Places& own : places) {
                place += std::exchange(own[bucket], place);
            }
        }
        for_chunks([&](std::size_t number, KeyRange chunk) {
            scatter(chunk, digit, run.begin, places[number].data());
        });

        // The last chunk's places have come to the ends of the buckets.
        const Places& ends = places.back();
        parallel_for(ends.size(), 1, [&](std::size_t first, std::size_t end) {
            for (std::size_t bucket = first; bucket < end; ++bucket) {
                const std::size_t begin = bucket == 0 ? 0 : ends[bucket - 1];
                sort({run.begin + begin, run.begin + ends[bucket], !run.spare});
            }
        });
    }

    const Encoder encode_;
    const std::size_t value_bytes_;
    const std::array<Key*, 2> keys_;
    const std::array<std::byte*, 2> values_;
};

template <class Key>
void sort_as(const SortParams& order, void* const* data) {
    if constexpr (sizeof(Key) > 1) {
        if (order.keys.exponent_bits != 0) {
            return MsdSorter<Key, RealEncoder<Key>>(order, data)
                .sort_rows(order.rows, order.length);
        }
    }
    MsdSorter<Key, IntegerEncoder<Key>>(order, data).sort_rows(order.rows, order.length);
}

/// The launch has one thread, and shares its work out by itself.
void run(void* const* data) {
    static constexpr std::array by_size{sort_as<std::uint8_t>, sort_as<std::uint16_t>,
                                        sort_as<std::uint32_t>, sort_as<std::uint64_t>};
    const SortParams& order = *static_cast<const SortParams*>(data[0]);
    by_size.at(std::countr_zero(order.keys.bytes))(order, data + 1);
}

}  // namespace

void radix_sort_on_host(const BufferRange& keys, KeyOrder order, std::size_t length,
                        const BufferRange& values, const BufferRange& spare_keys,
                        const BufferRange& spare_values) {
    constexpr Parameter params{Binding::value, false, sizeof(SortParams), alignof(SortParams)};
    constexpr Parameter bytes{Binding::span, true, 1, 1};
    // As a kernel, the sort keeps its place in streams and flows. It is never destroyed, since the
    // destructor of a global may still sort.
    static const auto* const kernel = new GeneratedKernel(
        {.name = "weft::sort", .parameters = {params, bytes, bytes, bytes, bytes}}, run);
    const std::size_t count = keys.bytes / order.bytes;
    const SortParams whole{order, count / length, length, values.bytes / count};
    const std::array<Argument, 5> arguments{
        {{.value = &whole}, {keys}, {values}, {spare_keys}, {spare_values}}};
    kernel->launch(Space(1), arguments.data());
}

}  // namespace weft::detail
