#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include <weft/detail/abi.hpp>

namespace weft {
namespace detail {

struct InstantState;

}  // namespace detail

/// A point in a stream's work, reached when all that came before it has ended. Made by `mark()`.
class Instant {
public:
    explicit Instant(std::shared_ptr<const detail::InstantState> state)
        : state_(std::move(state)) {}

    /// Whether it has been reached. It never blocks.
    bool ready() const;

    /// Waits until it is reached, and throws a fault in its stream's work before it.
    void wait() const;

    /// The same, but returns false once `timeout` has passed.
    [[nodiscard]] bool wait_for(std::chrono::duration<double> timeout) const;

    /// Calls `callback()` on a thread of Weft's once it is reached, or the device has failed.
    /// Callbacks may use Weft. A wait includes them, and throws what they threw.
    template <class Callback>
    void then(Callback callback) const {
        notify(std::make_shared<Callback>(std::move(callback)),
               [](void* stored) { (*static_cast<Callback*>(stored))(); });
    }

    /// Waits for both, which must be of one device, and returns the device's time between them.
    friend std::chrono::duration<double> operator-(const Instant& later, const Instant& earlier);

    const detail::InstantState& state() const { return *state_; }

private:
    void notify(std::shared_ptr<void> callback, void (*call)(void*)) const;

    std::shared_ptr<const detail::InstantState> state_;
};

}  // namespace weft
