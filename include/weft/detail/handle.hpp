// What lets a flow follow the variables of its body, as in `swap(now, next)` and `x = x + 1`.
#pragma once

#include <atomic>
#include <type_traits>
#include <utility>

#include <weft/detail/abi.hpp>

namespace weft::detail {

class FlowVariable;

template <class State>
class VariableOf;

/// How many threads are inside `record`.
extern std::atomic<unsigned> open_recordings;

/// The state of a `Vec`, a `Slice`, a `Field` or an `Array`, which says what elements it refers to.
/// Once a recording has met it, the handle tells its `FlowVariable` of each change. Until then it
/// only adds a test to each use.
template <class State>
class Handle {
public:
    Handle() noexcept
        requires std::is_default_constructible_v<State>
    {
        announce();
    }

    template <class... Parts>
    explicit Handle(std::in_place_t /*tag*/, Parts&&... parts) noexcept
        : state_{std::forward<Parts>(parts)...} {
        announce();
    }

    Handle(const Handle& other) : state_(other.use()) { announce(); }
    Handle(Handle&& other) noexcept
        : state_(other.is_followed() ? other.move_to(*this) : std::move(other.state_)) {}

    Handle& operator=(const Handle& other) {
        if (this != &other) {
            assign(State(other.use()));
        }
        return *this;
    }

    Handle& operator=(Handle&& other) noexcept {
        if (this == &other) {
            return *this;
        }
        if (other.is_followed()) {
            assign(other.move_to(*this, true));
        } else {
            assign(std::move(other.state_));
        }
        return *this;
    }

    ~Handle() {
        if (has_variable()) {
            leave_variable();
        }
    }

    /// For the size, the shape and the device, which a recording takes as they are.
    const State& peek() const { return state_; }

    /// For reaching the elements. In a recording, the result says which variable they came from.
    const State& use() const { return anyone_records() ? use_in_recording() : state_; }

    /// For changing the state in place. `has_grown` says that the elements have just moved.
    State& modify(bool has_grown = false) {
        if (is_followed()) {
            announce_change(has_grown);
        }
        return state_;
    }

private:
    friend class VariableOf<State>;

#ifdef WEFT_DEVICE_PASS
    // A kernel's copy of a handle is only its state.
    static bool anyone_records() { return false; }
    bool has_variable() const { return false; }
#else
    static bool anyone_records() { return open_recordings.load(std::memory_order_relaxed) != 0; }
    bool has_variable() const { return variable_.load(std::memory_order_relaxed) != nullptr; }
#endif

    bool is_followed() const { return has_variable() || anyone_records(); }

    void announce() noexcept {
        if (anyone_records()) {
            announce_in_recording();
        }
    }

    void assign(State&& state) noexcept {
        if (is_followed()) {
            assign_followed(state);
        } else {
            state_ = std::move(state);
        }
    }

    // The library defines these, for the three states that there are.
    void announce_in_recording() noexcept;
    void announce_change(bool has_grown);
    const State& use_in_recording() const;
    State move_to(Handle& target, bool target_exists = false) noexcept;
    void assign_followed(State& state) noexcept;
    void leave_variable() noexcept;

    mutable std::atomic<FlowVariable*> variable_ = nullptr;
    /// A flow also gives its results to the const handles that its body made.
    mutable State state_;
};

}  // namespace weft::detail
