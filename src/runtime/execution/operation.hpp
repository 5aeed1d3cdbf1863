// The three operations of a stream: launch, copy and fill. Each runs now, or goes to the calling
// thread's recorder if it has one.
#pragma once

#include "runtime/execution/compiled_kernel.hpp"
#include "runtime/execution/range_transfer.hpp"
#include "runtime/execution/recorder.hpp"

namespace weft::detail {

/// Calls `body`, the rest of an operation that has already changed something. `OutOfMemory` would
/// tell the program that it may try again, so a lack of memory becomes a `DeviceError`.
void finish_change(const char* operation, FunctionRef<void()> body);

/// Records it, or puts it on the calling thread's stream.
void perform(const Launch& launch);
void perform(const RangeCopy& copy);
void perform(const RangeFill& fill);

}  // namespace weft::detail
