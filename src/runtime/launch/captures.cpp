#include "runtime/launch/captures.hpp"

#include <cstring>
#include <memory>

#include <weft/detail/field_state.hpp>
#include <weft/detail/handle.hpp>
#include <weft/param.hpp>

#include "support/errors.hpp"

namespace weft::detail {
namespace {

using Kind = ir::Capture::Kind;

template <class T>
const T& member_at(const std::byte* place) {
    return *reinterpret_cast<const T*>(place);
}

/// The bytes of a value that is being gathered. They start as zeros.
std::byte* value_of(Argument& argument, const Parameter& parameter, Scratch& scratch) {
    if (argument.value == nullptr) {
        argument.value =
            std::memset(scratch.allocate(parameter.size, parameter.alignment), 0, parameter.size);
    }
    return static_cast<std::byte*>(const_cast<void*>(argument.value));
}

}  // namespace

void gather_captures(const ir::Kernel& kernel, std::span<Argument> arguments, Scratch& scratch) {
    const std::span objects(
        std::pmr::polymorphic_allocator<>(&scratch).allocate_object<const std::byte*>(
            kernel.own_parameters() + kernel.captures.size()),
        kernel.own_parameters() + kernel.captures.size());
    std::size_t known = 0;
    for (; known < kernel.own_parameters(); ++known) {
        objects[known] = static_cast<const std::byte*>(arguments[known].value);
    }
    for (const ir::Capture& capture : kernel.captures) {
        const std::byte* const place = objects[capture.object] + capture.offset;
        Argument& argument = arguments[capture.parameter];
        const Parameter& parameter = kernel.parameters[capture.parameter];
        switch (capture.kind) {
        case Kind::in_place:
            if (argument.cell != nullptr) {
                fail<InvalidArgument>(
                    "launch of {}: {} is a Param of a lambda or of references, which a flow can't "
                    "read again; capture a Param of each value instead",
                    kernel.name, kernel.describe_parameter(capture.parameter));
            }
            argument.value = static_cast<const void*>(&objects[capture.object]);
            break;
        case Kind::follow: objects[known++] = member_at<const std::byte*>(place); break;
        case Kind::bytes:
            std::memcpy(value_of(argument, parameter, scratch) + capture.start, place,
                        capture.size);
            break;
        case Kind::buffer: {
            const BufferState& state = member_at<Handle<BufferState>>(place).use();
            argument.buffer = part(state.buffer.range(), 0, state.bytes);
            break;
        }
        case Kind::field: {
            const FieldState& state = member_at<Handle<FieldState>>(place).use();
            argument.buffer = state.buffer.range();
            argument.axes = state.used_axes();
            break;
        }
        case Kind::param:
            argument.cell = member_at<CellPointer>(place).get();
            sample_cell(*argument.cell, value_of(argument, parameter, scratch));
            break;
        case Kind::tile_memory: argument.tile_memory_count = capture.size; break;
        }
    }
    // A kernel may read a value that is nothing but padding.
    for (std::size_t i = kernel.own_parameters(); i < arguments.size(); ++i) {
        if (kernel.parameters[i].binding == Binding::value) {
            value_of(arguments[i], kernel.parameters[i], scratch);
        }
    }
}

}  // namespace weft::detail
