// A bounded cache of things that are slow to build, such as compiled kernels.
#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include <weft/detail/function_ref.hpp>

#include "support/fork.hpp"
#include "support/scratch.hpp"

namespace weft::detail {

/// A key as a string of bytes on the stack, so that comparing two is one `memcmp`.
class CacheKey {
public:
    explicit CacheKey(Scratch& scratch) : bytes_(&scratch) { bytes_.reserve(256); }

    template <class T>
        requires std::has_unique_object_representations_v<T>
    void add(const T& value) {
        if constexpr (std::is_same_v<T, std::uint8_t>) {
            bytes_.push_back(static_cast<char>(value));
        } else {
            add_bytes(&value, sizeof(std::array<T, 1>));
        }
    }

    void add_bytes(const void* data, std::size_t size) {
        bytes_.append(static_cast<const char*>(data), size);
    }

    std::string_view bytes() const { return bytes_; }

private:
    std::pmr::string bytes_;
};

/// Keeps up to `Capacity` values, and evicts the least recently used. Any thread may use it, and
/// so may the child of a `fork`. A hit allocates nothing, and doesn't wait for a build.
template <class Value, std::size_t Capacity>
class LruCache {
public:
    static constexpr std::size_t capacity = Capacity;
    using Pointer = std::shared_ptr<const Value>;

    /// Calls `build` on a miss, once however many threads ask. A failure is not remembered.
    Pointer find(const CacheKey& key, FunctionRef<Pointer()> build) {
        if (Pointer value = look_up(key.bytes())) {
            return value;
        }
        const std::scoped_lock building(build_mutex_);
        if (Pointer value = look_up(key.bytes())) {
            return value;
        }
        // This list brings the new entry in and takes the evicted one out, so that no value is
        // destroyed under the lock that hits need.
        Entries moving;
        moving.emplace_back(key.bytes(), build());
        const std::scoped_lock lock(mutex_);
        by_key_.emplace(moving.front().first, moving.begin());
        entries_.splice(entries_.begin(), moving);
        if (entries_.size() > capacity) {
            by_key_.erase(entries_.back().first);
            moving.splice(moving.end(), entries_, std::prev(entries_.end()));
        }
        return entries_.front().second;
    }

private:
    using Entries = std::list<std::pair<std::string, Pointer>>;

    Pointer look_up(std::string_view key) {
        const std::scoped_lock lock(mutex_);
        // Most calls repeat the last key, and so need not hash it.
        if (!entries_.empty() && entries_.front().first == key) {
            return entries_.front().second;
        }
        if (const auto found = by_key_.find(key); found != by_key_.end()) {
            entries_.splice(entries_.begin(), entries_, found->second);
            return entries_.front().second;
        }
        // A `fork` can't wait for a driver's compiler, so a child may inherit this lock held.
        if (std::exchange(process_, count_forks()) != count_forks()) {
            std::construct_at(&build_mutex_);
        }
        return nullptr;
    }

    std::mutex mutex_;
    ForkGuard fork_guard_{mutex_};
    std::mutex build_mutex_;
    unsigned process_ = count_forks();
    /// The most recently used comes first.
    Entries entries_;
    std::unordered_map<std::string_view, typename Entries::iterator> by_key_;
};

}  // namespace weft::detail
