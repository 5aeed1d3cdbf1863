// How running kernels hand faults and printed text to the host.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "ir/kernel.hpp"

namespace weft::detail::ir {

/// Filled by the first thread of a launch that faults.
struct FaultRecord {
    /// 0, or one more than an index into the specialised kernel's `messages`.
    std::uint32_t message = 0;
    std::uint32_t reserved = 0;
    /// The thread's `x()`, `y()` and `z()`, in the space as it was dispatched.
    std::array<std::uint64_t, 3> position{};
};

/// The print log is this header, then entries up to `print_log_bytes`. The host zeroes it.
struct PrintLogHeader {
    /// Where the entries end, counted from the end of the header. Entries that found no room push
    /// it past the log; the first of those is left zeroed.
    std::uint32_t used_bytes = 0;
    std::uint32_t dropped_entries = 0;
};

/// Followed by 8 bytes for each argument of the message.
struct PrintEntry {
    std::uint32_t tag = 0;
    /// One more than an index into the specialised kernel's `messages`.
    std::uint32_t message = 0;
};

inline constexpr std::uint32_t print_log_bytes = 1U << 20;

/// The text that one call of `printf` in `kernel` produces.
std::string format_print(const Kernel& kernel, const Message& message,
                         std::span<const std::uint64_t> arguments);

}  // namespace weft::detail::ir
