#include "runtime/execution/launch_checks.hpp"

#include <algorithm>

#include <weft/detail/arithmetic.hpp>

#include "runtime/device/device_state.hpp"
#include "runtime/execution/strided_overlap.hpp"
#include "runtime/memory/storage.hpp"
#include "support/errors.hpp"

namespace weft::detail {

namespace {

StridedBytes bytes_of(const LaunchCall& call, std::size_t number) {
    const Argument& argument = call.arguments[number];
    return {position_of(argument.buffer),
            argument.axes.empty() ? argument.buffer.bytes : call.parameters[number].size,
            argument.axes};
}

}  // namespace

std::string LaunchCall::describe(std::size_t number) const {
    return is_captured(number) ? captured_names[number + captured_names.size() - parameters.size()]
                               : fmt::format("argument {}", number + 1);
}

DeviceState* check_buffers(const LaunchCall& call, std::size_t from) {
    DeviceState* device = nullptr;
    std::size_t first = 0;
    for (std::size_t i = from; i < call.parameters.size(); ++i) {
        if (!call.parameters[i].is_buffer()) {
            continue;
        }
        const Storage& storage = *call.arguments[i].buffer.storage;
        if (storage.stale.load(std::memory_order_relaxed)) {
            fail<InvalidArgument>(
                "launch of {}: {} is a stale slice, since its Vec has moved to new memory",
                call.name, call.describe(i));
        }
        if (device == nullptr) {
            device = &storage.device;
            first = i;
        } else if (device != &storage.device) {
            fail<InvalidArgument>(
                "launch of {}: the buffers are on different devices, {} on {} and {} on {}",
                call.name, call.describe(first), device->id, call.describe(i), storage.device.id);
        }
    }
    return device;
}

void fit_elements(const LaunchCall& call, const Space& space) {
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        if (call.parameters[i].binding != Binding::element) {
            continue;
        }
        BufferRange& range = call.arguments[i].buffer;
        std::size_t needed = 0;
        if (__builtin_mul_overflow(space.size(), call.parameters[i].size, &needed) ||
            needed > range.bytes) {
            fail<InvalidArgument>(
                "launch of {}: argument {} has {} elements, but the space has {} threads",
                call.name, i + 1, range.bytes / call.parameters[i].size, space.size());
        }
        range.bytes = needed;
    }
}

bool same_elements(const LaunchCall& call, std::size_t first, std::size_t second) {
    const BufferRange& one = call.arguments[first].buffer;
    const BufferRange& other = call.arguments[second].buffer;
    const Parameter& parameter = call.parameters[first];
    const bool is_captured_span =
        parameter.binding == Binding::span && (call.is_captured(first) || call.is_captured(second));
    return (parameter.binding == Binding::element || is_captured_span) &&
           parameter.binding == call.parameters[second].binding &&
           parameter.size == call.parameters[second].size && are_same_bytes(one, other);
}

bool check_overlaps(const LaunchCall& call) {
    bool aliased = false;
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        if (!call.parameters[i].written) {
            continue;
        }
        const BufferRange& written = call.arguments[i].buffer;
        for (std::size_t j = 0; j < call.parameters.size(); ++j) {
            const BufferRange& other = call.arguments[j].buffer;
            if (j == i || !overlap(written, other)) {
                continue;
            }
            if (same_elements(call, i, j)) {
                aliased = true;
            } else if (may_share_bytes(bytes_of(call, i), bytes_of(call, j))) {
                // Two wrappings each count from their own start.
                const auto offset = static_cast<std::ptrdiff_t>(
                    written.offset + position_of(other) - position_of(written));
                fail<InvalidArgument>(
                    "launch of {}: {} is written, and its bytes [{}, {}) overlap the bytes [{}, "
                    "{}) "
                    "of {}",
                    call.name, call.describe(i), written.offset, written.offset + written.bytes,
                    offset, offset + static_cast<std::ptrdiff_t>(other.bytes), call.describe(j));
            }
        }
    }
    return aliased;
}

void check_tile(const LaunchCall& call, const Extents& tile, std::size_t max_size,
                const DeviceState& device) {
    if (std::ranges::max(tile) > max_size || tile[0] * tile[1] * tile[2] > max_size) {
        fail<InvalidArgument>(
            "launch of {}: a tile of {} x {} x {} threads is too large; {} allows this kernel {}",
            call.name, tile[0], tile[1], tile[2], device.id, max_size);
    }
}

std::size_t check_tile_memory(const LaunchCall& call, std::size_t max_bytes,
                              const DeviceState& device) {
    constexpr std::size_t alignment = 16;
    std::size_t total = 0;
    for (std::size_t i = 0; i < call.parameters.size(); ++i) {
        if (call.parameters[i].binding != Binding::tile_memory) {
            continue;
        }
        const std::size_t count = call.arguments[i].tile_memory_count;
        const std::size_t size = call.parameters[i].size;
        total = round_up(total, alignment);
        if (total > max_bytes || count > (max_bytes - total) / size) {
            fail<InvalidArgument>(
                "launch of {}: {} asks for tile memory of {} elements of {} bytes, after "
                "{} bytes for the arguments before it; {} allows {} bytes",
                call.name, call.describe(i), count, size, total, device.id, max_bytes);
        }
        total += count * size;
    }
    return total;
}

}  // namespace weft::detail
