// Checked mode makes kernels slower, and more of their mistakes into `KernelFault`s. It guards even
// unchecked launches and Weft's own kernels. On the cpu device it also finds data races and reads
// of unwritten tile memory. `WEFT_CHECK=1` starts a program in it.
#pragma once

namespace weft {

bool checked_mode();

/// Applies to later launches from all threads, and returns the old setting. A flow keeps the mode
/// in which it was recorded.
bool set_checked_mode(bool on);

}  // namespace weft
