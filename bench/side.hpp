#pragma once

#include <chrono>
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
    /// How long its threads may go on spinning after `wait`, which would slow the next contender.
    std::chrono::milliseconds lingers{0};
};

/// A contender whose output is an array of `T`.
template <class T>
struct Side : Contender {
    std::function<void(std::span<T>)> read;
};

}  // namespace bench
