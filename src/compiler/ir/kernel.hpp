// The portable IR of a kernel.
//
// Code is a flat list in which `if_` and `loop` open blocks that `end_if` and `end_loop` close.
// A value is visible from its instruction to the end of its block; anything that must outlive a
// block or an iteration goes through a variable. There are no pointers: memory is reached through
// a root and a byte offset. A function is one more kind of block; see functions.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/detail/parameter.hpp>

#include "compiler/ir/capture.hpp"
#include "compiler/ir/instruction.hpp"

namespace weft::detail::ir {

/// The widest load or store, and the alignment that it needs.
inline constexpr unsigned wide_bytes = 16;

enum class FloatMode : std::uint8_t { exact, contract, fast };

enum class RootKind : std::uint8_t {
    /// The memory of parameter `index`; for one bound per element, of this thread's element.
    argument,
    /// Private to a thread.
    local,
    /// Read-only, and filled with `data`.
    table,
    /// Tile memory of Weft's own. That of the collectives has no size, since it depends on the
    /// tile.
    scratch,

    // Specialising a kernel leaves only `local` and the following.

    /// Shared by a tile.
    tile,
    /// Entry `index` of `DeviceProgram::buffers`.
    buffer,
    /// The argument block that travels with a dispatch.
    block,
};

/// A memory object that a kernel can reach, which LLVM would call a pointer's underlying object.
struct Root {
    RootKind kind = RootKind::local;
    /// For a local or a table, the size of its elements if it is an array.
    std::uint32_t index = 0;
    /// In bytes; 0 where only a launch knows it.
    std::uint64_t size = 0;
    std::uint32_t alignment = 1;
    /// If not 0, the root is an array of words of this many bytes, each access moves exactly
    /// one, and its first operand is an index instead of a byte offset. In an array of `u32x4`, an
    /// access may also move one lane, and its index then counts lanes.
    std::uint8_t word = 0;
    std::string data;

    friend bool operator==(const Root&, const Root&) = default;
};

/// A pointer that may point into several roots travels as its offset plus its root's tag. Tag 0
/// is left for null and for the host's pointers.
inline constexpr unsigned pointer_tag_shift = 48;

constexpr std::uint64_t pointer_tag(std::uint32_t root) {
    return (std::uint64_t{root} + 1) << pointer_tag_shift;
}

struct Location {
    /// An index into `Kernel::files`.
    std::uint32_t file = 0;
    /// 0 where unknown.
    std::uint32_t line = 0;
    /// Whether the code is Weft's own, inlined from its headers, and so needs no guards.
    bool trusted = false;
    /// For an access in an inlined function of the user's, the earlier location of its call.
    std::uint32_t caller = 0;

    friend bool operator==(const Location&, const Location&) = default;
};

/// A `mistake` is undefined behaviour, and a fault only where the launch has guards.
enum class MessageKind : std::uint8_t { fault, device_error, print, mistake };

/// The text of a fault, or a `printf` format.
struct Message {
    MessageKind kind = MessageKind::fault;
    std::string text;
    std::uint32_t location = 0;
    /// How many 64-bit arguments a format takes.
    std::uint32_t arguments = 0;
    /// Only the JIT sets it. If it is not 0, the fault's operands are a position and a length. In
    /// the text, `{0}` then stands for the position divided by this size, and `{1}` for the length.
    std::uint32_t element_size = 0;

    friend bool operator==(const Message&, const Message&) = default;
};

/// The names by which a launch, which the host's compiler built, finds its kernel at run time.
struct Identity {
    std::string callable_type;
    std::string signature_type;
    /// The variables that the lambdas in those types initialise.
    std::vector<std::string> variables;
    /// For each lambda in those types, a number that sorts as the host compiler's does. It is empty
    /// where the numbers in the names do.
    std::vector<unsigned> lambda_order;

    friend bool operator==(const Identity&, const Identity&) = default;
};

/// A kernel; or, with `input` and `output` instructions and no parameters, a library function.
struct Kernel {
    /// As the user knows it.
    std::string name;
    Identity identity;
    FloatMode float_mode = FloatMode::contract;
    bool cooperative = false;
    /// False if none of its launches has guards, outside checked mode.
    bool guarded = true;
    Aliasing aliasing = Aliasing::impossible;
    /// The launch's arguments, its function object, and then what `captures` fill.
    std::vector<Parameter> parameters;
    /// For each of those last parameters, how a message names it.
    std::vector<std::string> captured_names;
    std::vector<Capture> captures;
    std::vector<Root> roots;
    std::vector<Type> variables;
    std::vector<std::string> files{""};
    std::vector<Location> locations{Location{}};
    std::vector<Message> messages;
    std::vector<Instruction> code;

    /// How many parameters the launch itself fills.
    std::size_t own_parameters() const { return parameters.size() - captured_names.size(); }

    /// Such as `argument 2`, or `'x'` for a capture.
    std::string describe_parameter(std::size_t number) const;

    /// Of one thread's local arrays.
    std::size_t local_bytes() const;

    bool contains(Op op) const {
        return std::ranges::find(code, op, &Instruction::op) != code.end();
    }

    /// The parameter that `root` belongs to; null for a root of another kind.
    const Parameter* parameter_of(std::uint32_t root) const {
        return roots[root].kind == RootKind::argument ? &parameters[roots[root].index] : nullptr;
    }

    bool is_bound(std::uint32_t root, Binding binding) const {
        return parameter_of(root) != nullptr && parameter_of(root)->binding == binding;
    }

    /// The type of the value that an access reads or writes.
    Type moved_type(const Instruction& access) const {
        return access.op == Op::store ? code[access.operands[1]].type : access.type;
    }

    friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// The kernels of one source file, or a library of functions.
using Module = std::vector<Kernel>;

/// The index of `item` in one of a kernel's lists, to which it is added if it is new.
template <class T>
std::uint32_t intern(std::vector<T>& items, const T& item) {
    const auto index = std::ranges::find(items, item) - items.begin();
    if (index == std::ssize(items)) {
        items.push_back(item);
    }
    return static_cast<std::uint32_t>(index);
}

/// For each instruction that opens a block, the index of the one that closes it.
std::vector<std::size_t> match_blocks(std::span<const Instruction> code);

/// `file:line`, or an empty string where the location is unknown.
std::string describe_location(const Kernel& kernel, std::uint32_t location);

}  // namespace weft::detail::ir
