// Stands between Weft and what it calls: the current device's driver, and the host's heap. It
// replaces the entries of the driver's symbol table, so the library needs no hook for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <weft/detail/function_ref.hpp>

namespace weft::test {

/// Call it before the device is opened, and on each thread whose allocations should count.
void intercept();

/// The cpu device has none, and Metal takes messages, which have no table to replace.
bool intercepts_driver();

enum class Failure : std::uint8_t {
    /// One call of the driver finds no memory.
    driver_memory,
    /// The same for `vkEndCommandBuffer`, which the others spare since its stream can't recover.
    vulkan_batch,
    /// One call of the driver, and all after it, find the device lost.
    lost_device,
    /// One `operator new` throws.
    host_memory,
};

/// Calls `body`, with a failure at the `number`th chance for it. False if that never came.
bool inject(Failure failure, long number, detail::FunctionRef<void()> body);

/// The driver's functions that `body` calls, in order.
std::vector<std::string_view> calls_in(detail::FunctionRef<void()> body);

/// Calls `body` while Vulkan's devices deny having `double`.
void without_double(detail::FunctionRef<void()> body);

/// Calls `body` while each of Vulkan's timestamps seems to come so long after the one before.
void with_timestamps_apart(double seconds, detail::FunctionRef<void()> body);

/// Totals of what Weft does itself, and not the driver inside its calls.
struct Tally {
    long allocations = 0;
    std::ptrdiff_t heap_bytes = 0;
    /// The driver's objects that were made and not released.
    long handles = 0;
};

Tally tally();

}  // namespace weft::test
