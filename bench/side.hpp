#pragma once

#include <functional>
#include <span>
#include <string>

namespace bench {

/// One way to do a row's work. It owns, or outlives, the memory it works on.
struct Contender {
    std::string name;
    /// Starts the work once, and need not wait for it.
    std::function<void()> start;
    std::function<void()> wait;
};

/// A contender whose output is an array of `T`.
template <class T>
struct Side : Contender {
    std::function<void(std::span<T>)> read;
};

}  // namespace bench
