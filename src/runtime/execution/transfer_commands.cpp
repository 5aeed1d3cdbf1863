#include "runtime/execution/transfer_commands.hpp"

#include <algorithm>
#include <array>

#include <weft/detail/arithmetic.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/memory/storage.hpp"

namespace weft::detail {

TransferCommands::TransferCommands(const RangeCopy& copy)
    : TransferCommands(copy.to, copy.from, 0) {}

TransferCommands::TransferCommands(const RangeFill& fill)
    : TransferCommands(fill.to, {}, fill.word) {}

TransferCommands::TransferCommands(const BufferRange& to, const BufferRange& from,
                                   std::uint32_t word)
    : to_(to), from_(from), word_(word) {
    DeviceState& device = to.storage->device;
    if (device.context().backend->traits().slow_transfers && !is_on_host(to) && !is_on_host(from) &&
        (address_of(to) | address_of(from) | to.bytes) % sizeof(word) == 0) {
        mover_.emplace(device, sample_move_words);
    }
}

void TransferCommands::encode(Scratch& scratch, FunctionRef<void(const Command&)> emit) const {
    const bool fills = from_.bytes == 0;
    if (!mover_) {
        emit(fills ? Command(lower(RangeFill{to_, word_})) : lower(RangeCopy{to_, from_}));
        return;
    }
    constexpr std::size_t tile_bytes = runtime_tile * moved_words_per_thread * sizeof(word_);
    constexpr std::size_t dispatch_bytes = 65535 * tile_bytes;
    for (std::size_t done = 0; done < to_.bytes; done += dispatch_bytes) {
        const std::size_t bytes = std::min(dispatch_bytes, to_.bytes - done);
        const std::array<Argument, 3> arguments{
            {{.buffer = fills ? from_ : part(from_, done, bytes)},
             {.buffer = part(to_, done, bytes)},
             {.value = &word_}}};
        mover_->encode(divide_up(bytes, tile_bytes) * runtime_tile, arguments, scratch,
                       [&](const Dispatch& dispatch) { emit(dispatch); });
    }
}

}  // namespace weft::detail
