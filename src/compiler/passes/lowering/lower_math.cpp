// Legalises arithmetic. Where the target's own operation is missing, too inaccurate or slow, it is
// expanded in place, or a routine of the maths library takes its place.

#include <map>
#include <utility>

#include "compiler/ir/functions.hpp"
#include "compiler/passes/passes.hpp"
#include "support/errors.hpp"

namespace weft::detail::ir {
namespace {

/// Whether a shading language's own function is accurate enough.
bool is_accurate_in_shaders(MathFunction function, Type type, FloatMode mode) {
    using enum MathFunction;
    switch (function) {
    case ceil:
    case floor:
    case fmax:
    case fmin:
    case rint:
    case sqrt:
    case trunc: return true;
    case cos:
    case exp:
    case exp2:
    case log:
    case log2:
    case sin: return mode == FloatMode::fast && type == Type::f32;
    default: return false;
    }
}

bool needs_library(MathFunction function, Type type, const Target& target, FloatMode mode) {
    const Workarounds& faults = target.workarounds;
    const bool rounds = function == MathFunction::rint || function == MathFunction::trunc;
    const bool is_slow = faults.slow_erfc && function == MathFunction::erfc && type == Type::f32;
    return (is_slow && mode != FloatMode::fast) ||
           (faults.misrounds_doubles && rounds && type == Type::f64) ||
           (!target.language.has_c_math && !is_accurate_in_shaders(function, type, mode));
}

/// Computes in `double` and rounds to `float`, which removes an error of a few ULPs.
Value in_double(Builder& b, Instruction in) {
    in.type = Type::f64;
    for (Value& operand : in.operands) {
        operand = operand == no_value ? no_value : b.op(Op::fext, operand);
    }
    return b.op(Op::ftrunc, b.emit(in));
}

/// Divides by 1 where the result is undefined, so that the thread goes on as on a GPU.
Value divide_without_trap(Builder& b, Instruction in) {
    const Value x = in.operands[0];
    const Value y = in.operands[1];
    Value undefined = b.op_with(Op::eq, y, 0);
    if (in.op == Op::sdiv || in.op == Op::srem) {
        const std::uint64_t least = std::uint64_t{1} << (in.type == Type::u64 ? 63 : 31);
        const std::uint64_t minus_one = least | (least - 1);
        const Value overflows =
            b.op(Op::bit_and, b.op_with(Op::eq, x, least), b.op_with(Op::eq, y, minus_one));
        undefined = b.op(Op::bit_or, undefined, overflows);
    }
    in.operands[1] = b.select(undefined, b.constant(in.type, 1), y);
    return b.emit(in);
}

/// Drivers divide 64-bit numbers in a long routine, though most are indices that fit in 32.
Value divide_64(Builder& b, const Instruction& in) {
    const Value x = in.operands[0];
    const Value y = in.operands[1];
    const Op narrow = in.op == Op::udiv || in.op == Op::sdiv ? Op::udiv : Op::urem;
    const auto quick = [&] {
        const Value low = b.op(Op::trunc, x);
        return b.op(Op::zext, b.op(narrow, low, b.op(Op::trunc, y)));
    };
    const Value small = b.op_with(Op::ult, b.op(Op::bit_or, x, y), std::uint64_t{1} << 32);
    return b.choose(small, quick, [&] { return b.emit(in); });
}

const Kernel& find_routine(std::string_view function, Type type, const Target& target) {
    const std::string full_name = fmt::format("{}_{}", function, name(type));
    if (target.math_library != nullptr) {
        const Module& library = target.math_library();
        const auto found = std::ranges::find(library, full_name, &Kernel::name);
        if (found != library.end()) {
            return *found;
        }
    }
    fail<CompileError>("the maths library has no {}", full_name);
}

/// The routine that must stand for an instruction, or null.
const Kernel* routine_for(const Instruction& in, const Target& target, FloatMode mode) {
    const auto function = in.mode_as<MathFunction>();
    if (in.op == Op::math && needs_library(function, in.type, target, mode)) {
        return &find_routine(info(function).name, in.type, target);
    }
    const bool converts_half = in.op == Op::half_to_float || in.op == Op::float_to_half;
    const bool is_lacking = (in.op == Op::fma && !target.fused_fma) ||
                            (converts_half && !target.language.converts_half);
    return is_lacking ? &find_routine(info(in.op).name, in.type, target) : nullptr;
}

/// The routines count on exact built-in functions, whatever the kernel's mode.
constexpr FloatMode routine_mode = FloatMode::contract;

/// A kernel's routines are inlined unless that would add more instructions than this. Otherwise
/// each is linked in once, and called.
constexpr std::size_t max_inlined_instructions = 4000;

class MathLowering {
public:
    MathLowering(Kernel& kernel, const Target& target)
        : target_(target), code_(std::exchange(kernel.code, {})), b_(kernel) {}

    void run() {
        const FloatMode mode = b_.kernel().float_mode;
        if (inlined_size(code_, mode) > max_inlined_instructions) {
            link_routines(code_, mode);
        }
        replay(b_, code_, [&](Builder&, const Instruction& in, Value) { return lower(in, mode); });
    }

private:
    std::size_t inlined_size(std::span<const Instruction> code, FloatMode mode) {
        std::size_t size = 0;
        for (const Instruction& in : code) {
            if (const Kernel* routine = routine_for(in, target_, mode)) {
                if (!sizes_.contains(routine)) {
                    sizes_[routine] =
                        routine->code.size() + inlined_size(routine->code, routine_mode);
                }
                size += sizes_[routine];
            }
        }
        return size;
    }

    /// Links the routines that `code` needs, each after those that it needs itself.
    void link_routines(std::span<const Instruction> code, FloatMode mode) {
        for (const Instruction& in : code) {
            const Kernel* routine = routine_for(in, target_, mode);
            if (routine != nullptr && !linked_.contains(routine)) {
                link_routines(routine->code, routine_mode);
                const std::vector<Type> types(in.inputs().size(), code[in.operands[0]].type);
                linked_[routine] = link_function(b_, *routine, types, routine_rule());
            }
        }
    }

    Rule routine_rule() {
        return [this](Builder& b, Instruction in, Value) {
            if (in.op == Op::load && b.kernel().roots[in.root].kind == RootKind::table) {
                // For a NaN, some routines read their tables anywhere, and then drop the result.
                const std::uint64_t last = b.kernel().roots[in.root].size - in.bytes;
                in.operands[0] = b.op_with(Op::umin, in.operands[0], last);
            }
            return lower(in, routine_mode);
        };
    }

    Value lower(const Instruction& in, FloatMode mode) {
        const Language& language = target_.language;
        if (is_division(in.op) && target_.division_traps) {
            return divide_without_trap(b_, in);
        }
        if (is_division(in.op) && in.type == Type::u64 && !language.shortcuts_division) {
            return divide_64(b_, in);
        }
        if (const Kernel* routine = routine_for(in, target_, mode)) {
            const auto linked = linked_.find(routine);
            return linked != linked_.end()
                       ? call_function(b_, linked->second, in.inputs()).at(0)
                       : inline_function(b_, *routine, in.inputs(), in.location, routine_rule())
                             .at(0);
        }
        const bool is_root = in.op == Op::math && in.mode_as<MathFunction>() == MathFunction::sqrt;
        const bool must_round =
            mode == FloatMode::exact && in.type == Type::f32 && (in.op == Op::fdiv || is_root);
        return must_round && !language.rounds_division && target_.f64 ? in_double(b_, in)
                                                                      : b_.emit(in);
    }

    const Target& target_;
    std::vector<Instruction> code_;
    Builder b_;
    /// Of each routine, with those that it needs inlined.
    std::map<const Kernel*, std::size_t> sizes_;
    std::map<const Kernel*, Value> linked_;
};

}  // namespace

void lower_math(Kernel& kernel, const Target& target) { MathLowering(kernel, target).run(); }

}  // namespace weft::detail::ir
