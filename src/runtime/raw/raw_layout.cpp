#include "runtime/raw/raw_layout.hpp"

#include <algorithm>

#include <weft/detail/arithmetic.hpp>

#include "support/errors.hpp"

namespace weft::detail {
namespace {

using Expected = KernelSignature::ParameterInfo;
using Kind = Expected::Kind;

constexpr std::uint32_t address_bytes = sizeof(std::uint64_t);

std::string describe(Kind kind, std::uint32_t size) {
    if (kind == Kind::buffer || kind == Kind::tile_memory) {
        return kind == Kind::buffer ? "a buffer" : "tile memory";
    }
    const bool may_be_address = kind == Kind::bytes && size == address_bytes;
    return size == 0 ? "a value"
                     : fmt::format("{}a value of {} bytes{}", may_be_address ? "a buffer or " : "",
                                   size, kind == Kind::value_or_buffer ? ", or a buffer" : "");
}

bool accepts(const Expected& expected, Kind kind, std::uint32_t size) {
    switch (expected.kind) {
    case Kind::unknown: return true;
    case Kind::bytes: return expected.size == size || (expected.size == 0 && kind == Kind::value);
    case Kind::value: return kind == Kind::value && (expected.size == 0 || expected.size == size);
    case Kind::value_or_buffer:
        return kind == Kind::buffer || (kind == Kind::value && expected.size == size);
    default: return kind == expected.kind;
    }
}

const char* describe_number(NumberKind number) {
    switch (number) {
    case NumberKind::signed_integer: return "a signed integer";
    case NumberKind::unsigned_integer: return "an unsigned integer";
    case NumberKind::real: return "a floating-point number";
    default: return "an integer";
    }
}

void check_number(const LaunchCall& call, std::size_t index, NumberKind given,
                  NumberKind expected) {
    if (given == expected || given == NumberKind::other || expected == NumberKind::other) {
        return;
    }
    const Argument& argument = call.arguments[index];
    const char* reason = "";
    if (given != NumberKind::real && expected != NumberKind::real) {
        // Signed and unsigned integers agree while the top bit is clear.
        const auto* bytes = static_cast<const unsigned char*>(argument.value);
        const bool agree = argument.cell == nullptr && bytes[call.parameters[index].size - 1] < 128;
        if (agree || expected == NumberKind::integer) {
            return;
        }
        reason = argument.cell == nullptr ? ", which can't hold its value"
                                          : ", which can't hold every value of that Param";
    }
    fail<InvalidArgument>("launch of {}: argument {} is {}, but the kernel takes {}{}", call.name,
                          index + 1, describe_number(given), describe_number(expected), reason);
}

class RawLayoutBuilder {
public:
    RawLayoutBuilder(const LaunchCall& call, const KernelSignature& signature)
        : call_(call), signature_(signature) {}

    RawLayout run() {
        check_count();
        for (std::uint32_t i = 0; i < call_.parameters.size(); ++i) {
            const Parameter& parameter = call_.parameters[i];
            if (parameter.is_buffer()) {
                add_buffer(i);
            } else if (parameter.binding != Binding::tile_memory) {
                const std::uint32_t offset =
                    add_field(ir::ArgumentField::Content::value, i, parameter.size,
                              take(i, Kind::value, parameter.size));
                layout_.operands.push_back(
                    {DriverArgument::Kind::value, nullptr, offset, parameter.size});
            } else if (signature_.tile_memory_parameters) {
                take(i, Kind::tile_memory, 0);
                layout_.operands.push_back({DriverArgument::Kind::tile_memory, nullptr, 0,
                                            call_.arguments[i].tile_memory_count * parameter.size});
            }
        }
        return std::move(layout_);
    }

private:
    void check_count() const {
        const auto given = static_cast<std::size_t>(
            std::ranges::count_if(call_.parameters, [&](const Parameter& parameter) {
                return signature_.tile_memory_parameters ||
                       parameter.binding != Binding::tile_memory;
            }));
        const std::size_t expected = signature_.parameters.size() + signature_.descriptors;
        if (given != expected) {
            fail<InvalidArgument>("launch of {}: the kernel takes {} arguments, and got {}",
                                  call_.name, expected, given);
        }
        const auto buffers = std::ranges::count_if(call_.parameters, &Parameter::is_buffer);
        if (static_cast<std::size_t>(buffers) < signature_.descriptors) {
            fail<InvalidArgument>("launch of {}: the kernel binds {} buffers, and got {}",
                                  call_.name, signature_.descriptors, buffers);
        }
    }

    const Expected& take(std::uint32_t argument, Kind kind, std::uint32_t size) {
        const Expected& expected = signature_.parameters[next_++];
        const bool runs_into_next = expected.offset && next_ < signature_.parameters.size() &&
                                    *expected.offset < signature_.parameters[next_].offset &&
                                    *expected.offset + size > signature_.parameters[next_].offset;
        if (!accepts(expected, kind, size) || runs_into_next) {
            fail<InvalidArgument>("launch of {}: argument {} is {}, but the kernel takes {}{}",
                                  call_.name, argument + 1, describe(kind, size),
                                  describe(expected.kind, expected.size),
                                  expected.size == 0 && runs_into_next ? " that is smaller" : "");
        }
        return expected;
    }

    std::uint32_t add_field(ir::ArgumentField::Content content, std::uint32_t index,
                            std::uint32_t size, const Expected& expected) {
        std::uint32_t& end = layout_.program.direct_bytes;
        const std::uint32_t offset = expected.offset.value_or(end);
        layout_.program.fields.push_back({content, index, false, offset, size});
        end = std::max(end, offset + size);
        return offset;
    }

    void add_buffer(std::uint32_t argument) {
        const auto buffer = static_cast<std::uint32_t>(layout_.program.buffers.size());
        layout_.program.buffers.push_back(
            {.argument = argument, .written = call_.parameters[argument].written});
        if (buffer >= signature_.descriptors) {
            const Expected& expected = take(argument, Kind::buffer, address_bytes);
            if (expected.offset) {
                add_field(ir::ArgumentField::Content::address, buffer, address_bytes, expected);
                return;
            }
        }
        layout_.operands.push_back({DriverArgument::Kind::range, nullptr, buffer, 0});
    }

    const LaunchCall& call_;
    const KernelSignature& signature_;
    std::size_t next_ = 0;
    RawLayout layout_;
};

}  // namespace

RawLayout lay_out_raw(const LaunchCall& call, const KernelSignature& signature,
                      std::size_t max_block_bytes) {
    RawLayout layout = RawLayoutBuilder(call, signature).run();
    std::uint32_t& bytes = layout.program.direct_bytes;
    bytes = static_cast<std::uint32_t>(round_up(bytes, signature.block_multiple));
    if (bytes > max_block_bytes) {
        fail<InvalidArgument>("launch of {}: its arguments take {} bytes, and the device allows {}",
                              call.name, bytes, max_block_bytes);
    }
    return layout;
}

void check_raw_numbers(const LaunchCall& call, std::span<const NumberKind> given,
                       const KernelSignature& signature) {
    std::size_t buffers = 0;
    std::size_t next = 0;
    for (std::size_t i = 0; i < given.size(); ++i) {
        if (call.parameters[i].is_buffer()) {
            next += ++buffers > signature.descriptors ? 1 : 0;
        } else if (call.parameters[i].binding == Binding::tile_memory) {
            next += signature.tile_memory_parameters ? 1 : 0;
        } else {
            check_number(call, i, given[i], signature.parameters[next++].number);
        }
    }
}

}  // namespace weft::detail
