// Legalises arithmetic. Where the target's own operation is missing, too inaccurate or slow, it is
// expanded in place, or a routine of the maths library takes its place.

#include <fmt/core.h>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "compiler/passes/lowering/routines.hpp"
#include "compiler/passes/passes.hpp"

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
    // Software has those functions of `double` that shaders have.
    const bool has_all = target.language.has_c_math && (type == Type::f32 || target.f64);
    return (is_slow && mode != FloatMode::fast) ||
           (faults.misrounds_doubles && rounds && type == Type::f64 && target.f64) ||
           (!has_all && !is_accurate_in_shaders(function, type, mode));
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

/// 2^64 / y, less than 2 too low. Newton's method refines an estimate that is sure to be low.
Value reciprocal_of(Builder& b, Value y) {
    if (const std::uint64_t known = b.constant_of(y).value_or(0); known != 0) {
        return b.u64(UINT64_MAX / known);
    }
    const Value estimate =
        b.op(Op::fdiv, b.real(Type::f32, 0x1p64 - 0x1p44), b.convert(Op::utof, Type::f32, y));
    Value reciprocal = b.convert(Op::ftou, Type::u64, estimate);
    for (int step = 0; step < 2; ++step) {
        const Value error = b.op(Op::mul, b.op(Op::sub, b.u64(0), y), reciprocal);
        reciprocal = b.op(Op::add, reciprocal, b.op(Op::mul_high, reciprocal, error));
    }
    return reciprocal;
}

/// The quotient and the remainder.
std::pair<Value, Value> divide_by_reciprocal(Builder& b, Value x, Value y) {
    const Value reciprocal = reciprocal_of(b, y);
    Value quotient = b.op(Op::mul_high, x, reciprocal);
    Value rest = b.op(Op::sub, x, b.op(Op::mul, quotient, y));
    // The quotient is now at most 2 too low.
    for (int step = 0; step < 2; ++step) {
        const Value is_done = b.op(Op::ult, rest, y);
        quotient = b.select(is_done, quotient, b.op_with(Op::add, quotient, 1));
        rest = b.select(is_done, rest, b.op(Op::sub, rest, y));
    }
    return {quotient, rest};
}

/// Mesa's own division finds one bit at a time, and spills hundreds of registers. For a constant
/// divisor it crashes lavapipe at 16 lanes.
Value divide_long(Builder& b, const Instruction& in) {
    const bool is_signed = in.op == Op::sdiv || in.op == Op::srem;
    const auto sign_of = [&](Value x) {
        return is_signed ? b.op(Op::ashr, x, b.u32(63)) : b.u64(0);
    };
    const auto flip = [&](Value x, Value sign) {
        return b.op(Op::sub, b.op(Op::bit_xor, x, sign), sign);
    };
    const Value x_sign = sign_of(in.operands[0]);
    const Value y_sign = sign_of(in.operands[1]);
    const Value x = flip(in.operands[0], x_sign);
    const auto [quotient, rest] = divide_by_reciprocal(b, x, flip(in.operands[1], y_sign));
    return in.op == Op::udiv || in.op == Op::sdiv
               ? flip(quotient, b.op(Op::bit_xor, x_sign, y_sign))
               : flip(rest, x_sign);
}

/// Most 64-bit numbers are indices that fit in 32.
Value divide_64(Builder& b, const Instruction& in) {
    const Value x = in.operands[0];
    const Value y = in.operands[1];
    const Op narrow = in.op == Op::udiv || in.op == Op::sdiv ? Op::udiv : Op::urem;
    const auto quick = [&] {
        const Value low = b.op(Op::trunc, x);
        return b.op(Op::zext, b.op(narrow, low, b.op(Op::trunc, y)));
    };
    const Value small = b.op_with(Op::ult, b.op(Op::bit_or, x, y), std::uint64_t{1} << 32);
    return b.choose(small, quick, [&] { return divide_long(b, in); });
}

/// A driver multiplies by the divisor's reciprocal, which it flushes to zero for the largest
/// floats. Both operands are then scaled, as PTX's `div.full` does.
Value divide_in_range(Builder& b, Instruction in) {
    const auto is_constant_within = [&](Value value, float low, float high) {
        const auto bits = static_cast<std::uint32_t>(b.constant_of(value).value_or(0));
        const float size = std::abs(std::bit_cast<float>(bits));
        return size >= low && size <= high;
    };
    constexpr float least = 0x1p-126F;
    const Instruction divisor = b.at(in.operands[1]);
    const bool is_root =
        divisor.op == Op::math && divisor.mode_as<MathFunction>() == MathFunction::sqrt;
    if (is_root || is_constant_within(in.operands[0], least, 1) ||
        is_constant_within(in.operands[1], least, 1 / least)) {
        return b.emit(in);
    }
    const Value is_huge =
        b.op(Op::flt, b.real(Type::f32, 1 / least), b.op(Op::fabs, in.operands[1]));
    for (Value& operand : std::span(in.operands).first(2)) {
        operand = b.select(is_huge, b.op(Op::fmul, operand, b.real(Type::f32, 0.25)), operand);
    }
    return b.emit(in);
}

/// Whether an instruction is a division or a square root that the driver would do too loosely.
bool needs_rounding(const Instruction& in, const Target& target, FloatMode mode) {
    const bool is_root = in.op == Op::math && in.mode_as<MathFunction>() == MathFunction::sqrt;
    const Accuracy wanted = mode == FloatMode::fast    ? Accuracy::loose
                            : mode == FloatMode::exact ? Accuracy::rounded
                                                       : Accuracy::within_3_ulps;
    return (in.op == Op::fdiv || is_root) && target.floats(in.type).division < wanted;
}

/// The routine that must stand for an instruction, or null. `divisions` is the mode in which
/// divisions and square roots are judged, and `mode` that for the rest.
const Kernel* routine_for(const Instruction& in, const Target& target, FloatMode mode,
                          FloatMode divisions) {
    const auto function = in.mode_as<MathFunction>();
    const auto routine = [&](std::string_view prefix) {
        const std::string_view own = in.op == Op::math ? info(function).name : info(in.op).name;
        return &find_routine(fmt::format("{}{}_{}", prefix, own, name(in.type)), target);
    };
    if (in.op == Op::math && needs_library(function, in.type, target,
                                           in.immediate == approximate ? FloatMode::fast : mode)) {
        return routine("");
    }
    if (in.type == Type::f64 && !target.f64) {
        return nullptr;
    }
    const bool fuses = target.floats(in.type).fused_fma;
    if (needs_rounding(in, target, divisions)) {
        return routine(fuses ? "rounded_" : "rounded_unfused_");
    }
    const bool converts_half = in.op == Op::half_to_float || in.op == Op::float_to_half;
    const bool is_lacking = (in.op == Op::fma && !fuses) ||
                            (converts_half && !target.language.converts_half) ||
                            (in.op == Op::float_to_bfloat16 && !target.rounds_to_bfloat16);
    return is_lacking ? routine("") : nullptr;
}

class MathLowering {
public:
    MathLowering(Kernel& kernel, const Target& target)
        : target_(target),
          code_(std::exchange(kernel.code, {})),
          mode_(kernel.float_mode),
          b_(kernel),
          linker_(b_) {}

    void run() {
        if (inlined_size(nullptr) > max_inlined_instructions) {
            link_routines(nullptr);
        }
        replay(b_, code_,
               [&](Builder&, const Instruction& in, Value) { return lower(in, nullptr); });
    }

private:
    // In each of these, `within` is the routine whose code is meant, or null for the kernel's own.

    std::span<const Instruction> code_of(const Kernel* within) const {
        return within != nullptr ? within->code : code_;
    }

    const Kernel* replacement(const Instruction& in, const Kernel* within) const {
        if (within == nullptr) {
            return routine_for(in, target_, mode_, mode_);
        }
        // The routines count on exact built-in functions, whatever the kernel's mode. But those
        // that round a division start from the driver's own.
        const bool is_loose = mode_ == FloatMode::fast || within->name.starts_with("rounded_");
        return routine_for(in, target_, FloatMode::contract,
                           is_loose ? FloatMode::fast : FloatMode::contract);
    }

    std::size_t inlined_size(const Kernel* within) {
        std::size_t size = 0;
        for (const Instruction& in : code_of(within)) {
            if (const Kernel* routine = replacement(in, within)) {
                if (!sizes_.contains(routine)) {
                    sizes_[routine] = routine->code.size() + inlined_size(routine);
                }
                size += sizes_[routine];
            }
        }
        return size;
    }

    /// Links the routines that the code needs, each after those that it needs itself.
    void link_routines(const Kernel* within) {
        for (const Instruction& in : code_of(within)) {
            const Kernel* routine = replacement(in, within);
            if (routine != nullptr && !linker_.has_linked(*routine)) {
                link_routines(routine);
                linker_.link(*routine, rule_for(routine));
            }
        }
    }

    Rule rule_for(const Kernel* within) {
        return [this, within](Builder& b, Instruction in, Value) {
            if (in.op == Op::load && b.kernel().roots[in.root].kind == RootKind::table) {
                // For a NaN, some routines read their tables anywhere, and then drop the result.
                const std::uint64_t last = b.kernel().roots[in.root].size - in.bytes;
                in.operands[0] = b.op_with(Op::umin, in.operands[0], last);
            }
            return lower(in, within);
        };
    }

    Value lower(const Instruction& in, const Kernel* within) {
        if (is_division(in.op) && target_.division_traps) {
            return divide_without_trap(b_, in);
        }
        if (is_division(in.op) && in.type == Type::u64 && !target_.language.shortcuts_division) {
            return divide_64(b_, in);
        }
        // The routines' divisors are all of moderate size.
        if (in.op == Op::fdiv && within == nullptr && mode_ == FloatMode::contract &&
            target_.floats(in.type).division == Accuracy::within_3_ulps) {
            return divide_in_range(b_, in);
        }
        const Kernel* routine = replacement(in, within);
        return routine != nullptr
                   ? linker_.apply(*routine, in.inputs(), in.location, rule_for(routine))
                   : b_.emit(in);
    }

    const Target& target_;
    std::vector<Instruction> code_;
    FloatMode mode_;
    Builder b_;
    RoutineLinker linker_;
    /// Of each routine, with those that it needs inlined.
    std::map<const Kernel*, std::size_t> sizes_;
};

}  // namespace

void lower_math(Kernel& kernel, const Target& target) { MathLowering(kernel, target).run(); }

}  // namespace weft::detail::ir
