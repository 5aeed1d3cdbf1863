#pragma once

#include <memory>

#include <weft/detail/abi.hpp>

namespace weft {
namespace detail::messaging {

struct StartedCall;

}  // namespace detail::messaging

namespace mpi {

/// A transfer that goes on while the program computes. What it sends was read when it started, and
/// what it receives is written by `wait()`, so work in between may use both.
class WEFT_API Request {
public:
    explicit Request(std::unique_ptr<detail::messaging::StartedCall> call);
    Request(Request&& other) noexcept;
    Request& operator=(Request&& other) noexcept;

    /// Waits, if `wait()` hasn't. It can't throw an error, so that ends its `Communicator`.
    ~Request();

    /// Waits for the transfer, writes what it has received, and throws what the call would have
    /// thrown. Returns the sender of a message, or else `no_rank`. A second call does nothing.
    int wait();

private:
    std::unique_ptr<detail::messaging::StartedCall> call_;
    int sender_;
};

}  // namespace mpi
}  // namespace weft
