#include "runtime/execution/own_kernels.hpp"

#include <array>
#include <cstdint>
#include <span>

#include <weft/hints.hpp>
#include <weft/launch.hpp>

#include "compiler/ir/report.hpp"

namespace weft::detail {

/// One element of the runtime's memory, as an argument.
template <class T>
struct SampleElement {
    SampleElement(const BufferRange& room, std::size_t number)
        : range{room.storage, room.offset + number * sample_room_bytes / 4 + alignof(T),
                sizeof(T)} {}

    BufferRange range;
};

template <class T>
struct BufferTraits<SampleElement<T>> {
    using Element = T;
    static BufferRange range(const SampleElement<T>& sample) { return sample.range; }
};

template <class T>
struct BufferTraits<const SampleElement<T>> : BufferTraits<SampleElement<T>> {};

namespace {

WEFT_GPU_KERNEL void move_words(const Thread& thread, std::span<const std::uint32_t> from,
                                std::span<std::uint32_t> to, std::uint32_t word) {
    constexpr std::uint32_t step = runtime_tile;
    constexpr std::uint32_t count = moved_words_per_thread;
    const auto index = static_cast<std::uint32_t>(thread.index());
    const auto from_size = static_cast<std::uint32_t>(from.size());
    const auto to_size = static_cast<std::uint32_t>(to.size());
    const std::uint32_t first = index / step * step * count + index % step;
    // All the loads come first, so that they are in flight together.
    std::array<std::uint32_t, count> words;
    WEFT_UNROLL
    for (std::uint32_t i = 0; i < count; ++i) {
        words[i] = first + i * step < from_size ? from[first + i * step] : word;
    }
    WEFT_UNROLL
    for (std::uint32_t i = 0; i < count; ++i) {
        if (first + i * step < to_size) {
            to[first + i * step] = words[i];
        }
    }
}

WEFT_GPU_KERNEL void archive_records(const Thread& thread, std::span<ir::FaultRecord> live,
                                     std::span<ir::FaultRecord> ring,
                                     std::span<std::uint32_t> turns, std::uint32_t places) {
    const std::size_t i = thread.index();
    const std::uint32_t turn = turns[i];
    ring[turn * live.size() + i] = live[i];
    live[i].message = 0;
    turns[i] = turn + 1 == places ? 0 : turn + 1;
}

}  // namespace

void sample_move_words(const BufferRange& room) {
    launch<move_words>(Space(runtime_tile).tile(runtime_tile),
                       SampleElement<std::uint32_t>(room, 0), SampleElement<std::uint32_t>(room, 1),
                       0U);
}

void sample_archive_records(const BufferRange& room) {
    launch<archive_records>(
        Space(runtime_tile).tile(runtime_tile), SampleElement<ir::FaultRecord>(room, 0),
        SampleElement<ir::FaultRecord>(room, 1), SampleElement<std::uint32_t>(room, 2), 1U);
}

}  // namespace weft::detail
