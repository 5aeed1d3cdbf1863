#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <weft/detail/abi.hpp>
#include <weft/detail/function_ref.hpp>

namespace weft {
namespace detail {

class FlowState;

}  // namespace detail

/// Recorded launches, fills and copies, which run as one graph: those that share no data may
/// overlap. It keeps its buffers alive, and may be destroyed in flight. Copies are the same flow.
class Flow {
public:
    /// A flow that does nothing.
    Flow() = default;

    /// Runs it on the calling thread's stream, or inside `record` adds it to that recording.
    /// It reads and assigns the `Vec`, `Slice` and `Array` variables of its body as the body would.
    /// Throws `InvalidArgument`, and runs nothing, if one now has another size, dtype or layout.
    void run() const;

    /// The number of launches, fills and copies.
    std::size_t size() const;

    /// Its graph in Graphviz's language, without the edges that others imply.
    std::string to_dot() const;

private:
    template <class Body>
    friend Flow record(Body&& body);

    explicit Flow(detail::FunctionRef<void()> body);

    std::shared_ptr<detail::FlowState> state_;
};

/// Calls `body()`, and records the calling thread's work on one device instead of running it.
/// Running the flow n times equals calling `body()` n times, with the host's values fixed now, but
/// for a `Param`. Reading, waiting, growing a `Vec` and recording again inside it are
/// `InvalidArgument`s. An exception ends the recording.
template <class Body>
[[nodiscard]] Flow record(Body&& body) {
    return Flow([&] { body(); });
}

}  // namespace weft
