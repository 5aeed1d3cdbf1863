#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace weft::detail {

/// A first-in, first-out queue whose elements stay contiguous. Unlike a `std::deque`, it allocates
/// nothing while it holds less than two thirds of what was reserved.
template <class T>
class SlidingQueue {
public:
    std::span<T> items() { return std::span(items_).subspan(first_); }
    bool empty() const { return items_.empty(); }

    /// Makes room for `count` more, so that pushing them can't fail.
    void make_room(std::size_t count) {
        if (items_.capacity() - items_.size() >= count) {
            return;
        }
        items_.erase(items_.begin(), items_.begin() + std::exchange(first_, 0));
        // The slack keeps the next slide far off.
        reserve(items_.size() + items_.size() / 2 + count);
    }

    void reserve(std::size_t count) { items_.reserve(count); }

    void push(T item) {
        make_room(1);
        items_.push_back(std::move(item));
    }

    void pop(std::size_t count) {
        for (T& item : items().first(count)) {
            item = T();
        }
        first_ += count;
        if (first_ == items_.size()) {
            items_.clear();
            first_ = 0;
        }
    }

private:
    std::vector<T> items_;
    std::size_t first_ = 0;
};

}  // namespace weft::detail
