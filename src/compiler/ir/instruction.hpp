// The instructions of the portable IR. ops.def says what each operation means.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

namespace weft::detail::ir {

enum class Type : std::uint8_t {
    none,
    boolean,
    u32,
    u64,
    f32,
    f64,
    u32x2,
    u32x4,
    function,
    results,
    matrix,
    axis,
};

enum class Op : std::uint8_t {
#define WEFT_OP(name, result, operands, effect) name,
#include "compiler/ir/ops.def"
#undef WEFT_OP
};

enum class MathFunction : std::uint8_t {
#define WEFT_MATH(name, operands) name,
#include "compiler/ir/math.def"
#undef WEFT_MATH
};

enum class Builtin : std::uint8_t {
    extent,
    position,
    index,
    tile_extent,
    tile_position,
    subgroup_size,
    /// 1 in the code that is printed for the cpu device, and 0 elsewhere.
    on_cpu,
    local_index,
    // The rest but `opaque_zero` appear only as a kernel is specialised. When that is done, the
    // only builtins left are `local_index`, `hardware_tile` and `opaque_zero`.
    /// The tile's position in the grid of one dispatch.
    hardware_tile,
    /// 0, though no driver's optimiser can tell.
    opaque_zero,
    /// Where a dispatch starts, in a launch that takes several.
    first_tile,
    /// On the cpu device: the thread's place in its gang, its `local_x()`, and the number of its
    /// row in the tile.
    lane,
    local_column,
    local_row,
    /// The number that marks this kernel's entries in the print log.
    print_tag,
};

enum class Atomic : std::uint8_t {
    exchange,
    add,
    bit_and,
    bit_or,
    bit_xor,
    umin,
    umax,
    smin,
    smax,
    fadd,
};

enum class Unroll : std::uint8_t { automatic, fully, never };

/// A mode of `add`, `sub` and `mul`, like LLVM's `nsw`: read as signed, the result fits its type.
inline constexpr std::uint8_t no_signed_wrap = 1;

/// A mode of `barrier`, `shuffle` and `ballot`: `weftc` can't prove that all threads reach it.
inline constexpr std::uint8_t may_diverge = 1;

/// The immediate of an `exp2` of `f32` that may be a GPU's own instruction, as `fast_exp2` allows.
inline constexpr std::uint64_t approximate = 1;

enum class Effect : std::uint8_t { pure, reads, writes, control };

/// The index of the instruction that computes a value.
using Value = std::uint32_t;
inline constexpr Value no_value = std::numeric_limits<Value>::max();

constexpr std::array<Value, 4> operands_of(Value a = no_value, Value b = no_value,
                                           Value c = no_value) {
    return {a, b, c, no_value};
}

struct Instruction {
    Op op = Op::constant;
    Type type = Type::none;
    /// The enumerator that picks among an operation's variants.
    std::uint8_t mode = 0;
    /// For a memory access: its width, the alignment that it is known to have, and its root.
    std::uint8_t bytes = 0;
    std::uint8_t alignment = 0;
    std::uint32_t root = 0;
    /// An index into `Kernel::locations`.
    std::uint32_t location = 0;
    std::array<Value, 4> operands = operands_of();
    std::uint64_t immediate = 0;

    /// The operands that are present.
    std::span<const Value> inputs() const {
        std::size_t count = 0;
        while (count < operands.size() && operands[count] != no_value) {
            ++count;
        }
        return {operands.data(), count};
    }

    template <class Mode>
    Mode mode_as() const {
        return static_cast<Mode>(mode);
    }

    friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// A copy of an instruction in which each operand `v` is `values[v]`.
inline Instruction remapped(Instruction in, std::span<const Value> values) {
    for (Value& operand : in.operands) {
        operand = operand == no_value ? no_value : values[operand];
    }
    return in;
}

struct OpInfo {
    std::string_view name;
    std::string_view result;
    std::string_view operands;
    Effect effect;
};

struct MathInfo {
    std::string_view name;
    std::size_t operands;
};

/// Indexed by `Op` and by `MathFunction`.
std::span<const OpInfo> all_ops();
std::span<const MathInfo> all_math_functions();

inline const OpInfo& info(Op op) { return all_ops()[static_cast<std::size_t>(op)]; }

inline const MathInfo& info(MathFunction function) {
    return all_math_functions()[static_cast<std::size_t>(function)];
}

std::string_view name(Type type);
std::string_view name(Builtin builtin);
std::string_view name(Atomic atomic);

/// The type that a letter of ops.def stands for, where it is always the same.
std::optional<Type> fixed_type(char letter);

Type type_of(Builtin builtin);

/// The bytes that a value of `type` fills in memory.
unsigned size_of(Type type);

inline unsigned bits_of(Type type) { return type == Type::boolean ? 1 : 8 * size_of(type); }

/// A word with the lowest `bits` bits set.
constexpr std::uint64_t low_bits(unsigned bits) {
    return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
}

/// `bits` read as a signed number of the given integer type.
constexpr std::int64_t as_signed(std::uint64_t bits, Type type) {
    return type == Type::u32 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
}

constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type == Type::u32 || type == Type::u64; }
/// Whether a variable can hold the type.
constexpr bool is_data(Type type) {
    return (type != Type::none && type <= Type::u32x4) || type == Type::matrix;
}
constexpr bool is_vector(Type type) { return type == Type::u32x2 || type == Type::u32x4; }

/// The integer type that carries a scalar of `bytes` bytes.
constexpr Type integer_for(unsigned bytes) { return bytes == 8 ? Type::u64 : Type::u32; }

constexpr bool opens_block(Op op) {
    return op == Op::if_ || op == Op::else_ || op == Op::loop || op == Op::function;
}
constexpr bool closes_block(Op op) {
    return op == Op::else_ || op == Op::end_if || op == Op::end_loop || op == Op::end_function;
}

/// The operation that combines an atomic's operand with the old value. An exchange has none.
constexpr std::optional<Op> combining_op(Atomic atomic) {
    constexpr std::array<std::optional<Op>, 10> ops{std::nullopt, Op::add,  Op::bit_and, Op::bit_or,
                                                    Op::bit_xor,  Op::umin, Op::umax,    Op::smin,
                                                    Op::smax,     Op::fadd};
    return ops.at(static_cast<std::size_t>(atomic));
}

constexpr bool is_division(Op op) {
    return op == Op::udiv || op == Op::sdiv || op == Op::urem || op == Op::srem;
}

constexpr bool is_matrix_instruction(Op op) { return op >= Op::shared_address; }
constexpr bool is_cooperative(Op op) { return op >= Op::cooperative_load; }

/// Whether the threads of a tile, or of a subgroup, must all run the operation together.
constexpr bool is_convergent(Op op) {
    return op == Op::barrier || op == Op::shuffle || op == Op::ballot || op >= Op::load_fragments;
}

constexpr bool is_matrix_op(Op op) { return op >= Op::matrix_new && op <= Op::matrix_store; }

constexpr bool is_atomic(Op op) { return op == Op::atomic || op == Op::compare_exchange; }
constexpr bool writes_memory(Op op) {
    return op == Op::store || op == Op::matrix_store || is_atomic(op);
}
constexpr bool is_access(Op op) {
    return op == Op::load || op == Op::matrix_load || writes_memory(op);
}
/// Whether the operation needs its root's memory to exist.
constexpr bool uses_memory(Op op) {
    return is_access(op) || op == Op::shared_address || op == Op::copy_async ||
           op == Op::load_fragments || op == Op::mma || op == Op::pin_sums || op == Op::wgmma ||
           op == Op::cooperative_load;
}
constexpr bool has_root(Op op) { return uses_memory(op) || op == Op::count || op == Op::address; }

}  // namespace weft::detail::ir
