// The kernels that the runtime runs for itself. They are plain C++, which weftc compiles as it does
// a program's. runtime_kernel.hpp says how they are dispatched.
#pragma once

#include <cstddef>

#include <weft/detail/buffer_range.hpp>

namespace weft::detail {

/// The tile of each of them. Every device allows it.
inline constexpr std::size_t runtime_tile = 128;
inline constexpr std::size_t moved_words_per_thread = 8;
inline constexpr std::size_t sample_room_bytes = 256;

// Each of these launches its kernel on parts of `room`, which has `sample_room_bytes`. No part is
// more aligned than its type, so the variant that is compiled suits any arguments.

/// `(span<const uint32_t> from, span<uint32_t> to, uint32_t word)` copies `from`, and writes `word`
/// to the rest of `to`. A tile takes `moved_words_per_thread` words for each of its threads.
void sample_move_words(const BufferRange& room);

/// `(span<FaultRecord> live, span<FaultRecord> ring, span<uint32_t> turns, uint32_t places)` moves
/// each live record to the place of the ring whose turn it is. A thread takes one record.
void sample_archive_records(const BufferRange& room);

}  // namespace weft::detail
