// Merge sorts keys with their values, in room for one copy of the pairs. Each half is sorted in
// that room, with the rest of it as the spare; the last merge then writes the keys and values
// apart.
#pragma once

#include <cstddef>
#include <span>

#include <weft/detail/algorithms/merge_sort.hpp>

namespace weft::detail {

template <class Key, class Value>
struct Keyed {
    Key key;
    Value value;
};

template <class Less>
struct ByKey {
    template <class Pair>
    bool operator()(const Pair& a, const Pair& b) {
        return less(a.key, b.key);
    }

    Less less;
};

template <class Key, class Value>
void join_keyed(const Key& key, const Value& value, Keyed<Key, Value>& pair) {
    pair.key = key;
    pair.value = value;
}

template <class Key, class Value>
void part_keyed(const Keyed<Key, Value>& pair, Key& key, Value& value) {
    key = pair.key;
    value = pair.value;
}

/// Keys and values that are assigned as pairs.
template <class Key, class Value>
struct Apart {
    Apart operator[](std::size_t index) const { return {keys + index, values + index}; }

    void operator=(const Keyed<Key, Value>& pair) const { part_keyed(pair, *keys, *values); }

    Key* keys;
    Value* values;
};

template <class Key, class Value, class Less>
void merge_halves(const Thread& thread, std::span<const Keyed<Key, Value>> pairs,
                  std::span<Key> keys, std::span<Value> values, std::size_t half, std::size_t share,
                  ByKey<Less> less) {
    const Runs<std::size_t> runs{0, half, keys.size()};
    runs.merge(pairs.data(), Apart<Key, Value>{keys.data(), values.data()}, thread.index() * share,
               share, less);
}

template <KernelTable* Table, class Key, class Value, class Less>
void merge_sort_by_key(Items<Key> keys, Items<Value> values, const Less& less) {
    using Pair = Keyed<Key, Value>;
    const std::size_t count = keys.size();
    const std::size_t half = divide_up(count, 2);
    const Temporary<Pair> pairs(keys.device(), 2 * half);
    const auto join = [&](std::size_t start, Items<Pair> into) {
        launch_threads<Table, join_keyed<Key, Value>>(
            into.size(), keys.slice(start, into.size()).read_only(),
            values.slice(start, into.size()).read_only(), into);
    };
    const auto sort_half = [&](std::size_t start, Items<Pair> sorted, Items<Pair> spare) {
        join(start, sorted);
        merge_sort<Table>(sorted, spare.slice(0, sorted.size()), ByKey<Less>{less});
    };
    const Items<Pair> low = pairs.slice(0, half);
    const Items<Pair> high = pairs.slice(half, half);
    sort_half(0, low, high);
    // The first half waits in the user's memory while its room serves as the spare.
    launch_threads<Table, part_keyed<Key, Value>>(half, low.read_only(), keys, values);
    sort_half(half, high.slice(0, count - half), low);
    join(0, low);
    const std::size_t share = keys.device().api() == Api::cpu ? 4096 : 8;
    launch_threads<Table, merge_halves<Key, Value, Less>>(
        divide_up(count, share), pairs.read_only(), keys, values, half, share, ByKey<Less>{less});
}

}  // namespace weft::detail
