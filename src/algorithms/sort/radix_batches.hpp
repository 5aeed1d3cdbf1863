// The passes of the cpu device's radix sort, which count keys by a digit and then move them.
//
// They take a batch of keys through one short loop after another: digits, places, keys, values. So
// the kind of key and the width of a value are tested once a batch, and need no copy of the pass.
#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <span>

#include "algorithms/sort/radix_keys.hpp"

namespace weft::detail::radix::on_host {

/// Gives an unsigned number that orders as a key does. Unlike `ordered_bits`, it takes an integer
/// one instruction, and has no branch on a float's sign, which a processor can't predict.
template <class Key>
class Encoder {
public:
    explicit Encoder(KeyOrder order)
        : is_real_(sizeof(Key) > 1 && order.exponent_bits != 0),
          infinity_(sign - (sign >> order.exponent_bits)),
          flipped_((order.is_signed && !is_real_ ? sign : 0) ^ (order.descending ? ~Key{0} : 0)) {}

    Key operator()(Key key) const { return is_real_ ? of_real(key) : of_integer(key); }

    /// Calls `loop` with an encoder for just this kind of key. That doubles the loop's code.
    template <class Loop>
    void unswitch(const Loop& loop) const {
        if (is_real_) {
            loop([this](Key key) { return of_real(key); });
        } else {
            loop([this](Key key) { return of_integer(key); });
        }
    }

private:
    static constexpr auto sign = static_cast<Key>(Key{1} << (8 * sizeof(Key) - 1));

    Key of_integer(Key key) const { return key ^ flipped_; }

    Key of_real(Key key) const {
        const Key magnitude = key & (sign - 1);
        const auto negative = static_cast<Key>(-static_cast<Key>(key >= sign));
        const auto nan = static_cast<Key>(-static_cast<Key>(magnitude > infinity_));
        return ((sign + ((magnitude ^ negative) - negative)) | nan) ^ flipped_;
    }

    bool is_real_;
    Key infinity_;
    Key flipped_;
};

/// Some neighbouring keys.
struct Run {
    std::size_t begin;
    std::size_t end;

    std::size_t size() const { return end - begin; }
};

inline constexpr std::size_t batch_size = 128;

template <class T>
using Batch = std::array<T, batch_size>;

/// Calls `visit(i, indices[i])` for each `i` below `count`, in order. It reads four indices ahead,
/// since a processor may hold back a load until it knows the addresses of all earlier stores.
template <class Index, class Visit>
void for_each_index(const Batch<Index>& indices, std::size_t count, const Visit& visit) {
    std::size_t i = 0;
    for (; i < count % 4; ++i) {
        visit(i, indices[i]);
    }
    for (; i < count; i += 4) {
        const std::array ahead{indices[i], indices[i + 1], indices[i + 2], indices[i + 3]};
        WEFT_UNROLL
        for (std::size_t k = 0; k < ahead.size(); ++k) {
            visit(i + k, ahead[k]);
        }
    }
}

/// Calls `visit(batch, digits, are_same)` for each batch of the run. `find(encoded, count, digits)`
/// gives the digits. Where those are all the same, as in sorted keys, one counter would have to
/// pass through memory for each key, so `visit` should take them at once.
template <class Key, class Find, class Visit>
void for_each_batch(const Key* keys, Run run, const Encoder<Key>& encoder, const Find& find,
                    const Visit& visit) {
    for (std::size_t first = run.begin; first < run.end; first += batch_size) {
        const std::size_t count = lesser(batch_size, run.end - first);
        Batch<Key> encoded;
        encoder.unswitch([&](auto encode) {
            for (std::size_t i = 0; i < count; ++i) {
                encoded[i] = encode(keys[first + i]);
            }
        });
        Batch<unsigned> found;
        find(encoded, count, found);
        unsigned differences = count == batch_size ? found.front() ^ found.back() : 1;
        if (differences == 0) {
            for (const unsigned digit : found) {
                differences |= digit ^ found.front();
            }
        }
        visit(Run{first, first + count}, found, differences == 0);
    }
}

/// Adds one to `counts` for each key of the run.
template <class Key, class Find>
void count_by(const Key* keys, Run run, const Encoder<Key>& encoder, const Find& find,
              std::size_t* counts) {
    for_each_batch(keys, run, encoder, find, [&](Run batch, const auto& found, bool are_same) {
        if (are_same) {
            counts[found[0]] += batch_size;
        } else {
            for_each_index(found, batch.size(), [&](std::size_t, auto digit) { ++counts[digit]; });
        }
    });
}

/// The keys and values that were given, and the spare copy of each.
template <class Key>
struct Records {
    std::span<Key> keys;
    std::span<Key> spare_keys;
    std::span<std::byte> values;
    std::span<std::byte> spare_values;
    Words words;

    std::size_t value_bytes() const { return std::size_t{words.bytes} * words.count; }

    /// Calls `move(from, to)` for the keys, and for each word of the values. `to` is the spare
    /// copy.
    template <class Move>
    void for_columns(const Move& move) const {
        move(keys, spare_keys);
        for_value_words(values, spare_values, words, move);
    }

    /// Copies each key of the run to the spare copy, at the next of its digit's places.
    template <class Find>
    void scatter_by(Run run, const Encoder<Key>& encoder, const Find& find,
                    std::size_t* next) const {
        const auto scatter = [&](Run batch, const auto& found, bool are_same) {
            Batch<std::size_t> places;
            if (are_same) {
                std::iota(places.begin(), places.end(), next[found[0]]);
                next[found[0]] += batch_size;
            } else {
                for_each_index(found, batch.size(),
                               [&](std::size_t i, auto digit) { places[i] = next[digit]++; });
            }
            for_columns([&](auto from, auto to) {
                for_each_index(places, batch.size(), [&](std::size_t i, std::size_t place) {
                    to[place] = from[batch.begin + i];
                });
            });
        };
        for_each_batch(keys.data(), run, encoder, find, scatter);
    }

    /// Copies a run back from the spare copy.
    void bring_back(Run run) const {
        for (std::size_t i = run.begin; i < run.end; ++i) {
            keys[i] = spare_keys[i];
        }
        for (std::size_t i = run.begin * value_bytes(); i < run.end * value_bytes(); ++i) {
            values[i] = spare_values[i];
        }
    }
};

}  // namespace weft::detail::radix::on_host
