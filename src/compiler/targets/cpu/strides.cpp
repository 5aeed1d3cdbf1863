#include "compiler/targets/cpu/strides.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/passes/common/offsets.hpp"

namespace weft::detail::codegen {
namespace {

using MaybeRule = std::optional<StrideRule>;
using ir::Op;

/// A guess that fails in more than one gang of this many is not worth its test.
constexpr std::uint64_t min_gangs_per_failure = 4;

std::string both(const std::string& a, const std::string& b) {
    return a.empty() || b.empty() ? a + b : a + " & " + b;
}

std::vector<std::uint64_t> bounds_in_any_lane(ir::Kernel kernel) {
    std::vector<std::uint64_t> bounds(kernel.code.size(), UINT64_MAX);
    rewrite(kernel, [&](ir::Builder& b, const ir::Instruction& in, ir::Value original) {
        const ir::Value value = b.emit(in);
        if (in.op == Op::builtin) {
            // No launch lives to run 2^62 threads, and the narrow builtins count within a tile.
            b.assume_at_most(value, std::uint64_t{1} << (in.type == ir::Type::u64 ? 62 : 11));
        }
        bounds[original] = b.upper_bound(value);
        return value;
    });
    return bounds;
}

}  // namespace

/// The rules, for one instruction. Its operands are called by their numbers.
class StrideRules::Operands {
public:
    Operands(const StrideRules& rules, ir::Value value)
        : rules_(rules), value_(value), in_(rules.kernel_.code[value]) {}

    MaybeRule apply() const {
        if (stride(0) == 0 && stride(1) == 0 && stride(2) == 0) {
            return StrideRule{};
        }
        switch (in_.op) {
        case Op::add: return with_stride(bits(0) + bits(1));
        case Op::sub: return with_stride(bits(0) - bits(1));
        case Op::trunc: return with_stride(bits(0));
        case Op::zext:
        case Op::sext: return with_stride(bits(0), unwrapped(0, in_.op == Op::sext));
        case Op::mul: return multiply();
        case Op::shl:
            return constant(1) ? with_stride(bits(0) << *constant(1) % width()) : std::nullopt;
        case Op::lshr:
        case Op::ashr: return shift_right();
        case Op::bit_and: return mask();
        case Op::bit_or:
            return is_below(0, 1) || is_below(1, 0) ? with_stride(bits(0) + bits(1)) : std::nullopt;
        case Op::bit_xor:
            return constant(1) == ir::low_bits(width()) ? with_stride(-bits(0)) : std::nullopt;
        case Op::umin:
        case Op::umax:
        case Op::smin:
        case Op::smax: return clamp();
        case Op::udiv:
        case Op::urem:
        case Op::sdiv:
        case Op::srem: return divide();
        case Op::eq: return equal();
        case Op::ult:
        case Op::slt: return less();
        case Op::select: return select();
        default: return std::nullopt;
        }
    }

private:
    const ir::Instruction& source(unsigned i) const { return rules_.kernel_.code[in_.operands[i]]; }
    unsigned width() const { return bits_of(source(0).type); }

    std::int64_t stride(unsigned i) const {
        return in_.operands[i] == ir::no_value ? 0 : rules_.shapes_[in_.operands[i]].stride;
    }
    std::uint64_t bits(unsigned i) const { return static_cast<std::uint64_t>(stride(i)); }
    /// From the first lane to the last.
    std::string span(unsigned i) const { return fmt::format("{} * reach", stride(i)); }

    std::optional<std::uint64_t> constant(unsigned i) const {
        return source(i).op == Op::constant ? std::optional(source(i).immediate) : std::nullopt;
    }

    /// Whether one operand fits in the zeros at the end of another.
    bool is_below(unsigned low, unsigned high) const {
        return rules_.bounds_[in_.operands[low]] <=
               ir::low_bits(rules_.trailing_zeros_[in_.operands[high]]);
    }

    /// Whether an operand crosses a multiple of `period` in few gangs.
    bool seldom_crosses(unsigned i, std::uint64_t period) const {
        return stride(i) > 0 && period / min_gangs_per_failure >= bits(i) * rules_.lanes_;
    }

    /// A stride so large that lanes could wrap more than once is that of a hash, not of an index.
    MaybeRule with_stride(std::uint64_t stride_bits, std::string test = "") const {
        const std::int64_t result = as_signed(stride_bits, in_.type);
        const std::int64_t limit =
            (std::int64_t{1} << (in_.type == ir::Type::u64 ? 61 : 29)) / max_run_length;
        return -limit < result && result < limit ? MaybeRule({result, std::move(test)})
                                                 : std::nullopt;
    }

    std::string type(bool is_signed) const {
        return fmt::format("{}{}", is_signed ? 'i' : 'u', width());
    }

    std::string first(unsigned i, bool is_signed) const {
        return fmt::format("{}({{{}}})", type(is_signed), i);
    }

    std::string last(unsigned i, bool is_signed) const {
        return fmt::format("{}({{{}}} + {}({}))", type(is_signed), i, type(false), span(i));
    }

    std::string unwrapped(unsigned i, bool is_signed) const {
        const bool is_small = rules_.bounds_[in_.operands[i]] <= ir::low_bits(width() - 1);
        return stride(i) == 0 || is_small
                   ? ""
                   : fmt::format("unwrapped<{}>({{{}}}, {})", type(is_signed), i, span(i));
    }

    /// A `View`'s strides travel in the function object, and its last is usually 1.
    bool may_be_view_stride(unsigned i) const {
        const ir::Kernel& kernel = rules_.kernel_;
        const ir::Instruction& load = source(i);
        if (load.op != Op::load || load.type != ir::Type::u64 ||
            kernel.parameter_of(load.root) == nullptr) {
            return false;
        }
        const std::size_t object = kernel.own_parameters() - 1;
        const std::uint32_t parameter = kernel.roots[load.root].index;
        const std::uint64_t offset = kernel.code[load.operands[0]].immediate;
        return parameter == object ||
               std::ranges::any_of(kernel.captures, [&](const ir::Capture& capture) {
                   return capture.kind == ir::Capture::Kind::bytes && capture.object == object &&
                          capture.parameter == parameter && offset - capture.start < capture.size;
               });
    }

    MaybeRule multiply() const {
        if (constant(1)) {
            return with_stride(bits(0) * *constant(1));
        }
        const unsigned factor = stride(0) == 0 ? 0 : 1;
        return stride(factor) == 0 && may_be_view_stride(factor)
                   ? with_stride(bits(1 - factor), fmt::format("({{{}}} == 1)", factor))
                   : std::nullopt;
    }

    MaybeRule shift_right() const {
        if (!constant(1)) {
            return std::nullopt;
        }
        const auto count = static_cast<unsigned>(*constant(1) % width());
        const bool is_signed = in_.op == Op::ashr;
        if ((bits(0) & ir::low_bits(count)) == 0) {
            return with_stride(stride(0) >> count, unwrapped(0, is_signed));
        }
        return seldom_crosses(0, std::uint64_t{1} << count)
                   ? with_stride(0, fmt::format("(({{0}} ^ {}) >> {} == 0)", last(0, false), count))
                   : std::nullopt;
    }

    /// Keeping one run of bits is a remainder, if the stride has no bit below them.
    MaybeRule mask() const {
        const std::uint64_t kept = constant(1).value_or(0);
        const std::uint64_t below = (kept & -kept) - 1;
        const std::uint64_t top = kept | below;
        if (kept == 0 || (top & (top + 1)) != 0 || !seldom_crosses(0, top + (top != UINT64_MAX))) {
            return std::nullopt;
        }
        if ((bits(0) & below) == 0) {
            return with_stride(bits(0), fmt::format("((~{{0}} & {0}({1}u)) >= {0}({2}))",
                                                    type(false), kept, span(0)));
        }
        return seldom_crosses(0, below + 1)
                   ? with_stride(0, fmt::format("(({{0}} ^ {}) <= {}u)", last(0, false), below))
                   : std::nullopt;
    }

    /// The guess is that the operand with a stride is the one chosen.
    MaybeRule clamp() const {
        const unsigned moving = stride(0) != 0 ? 0 : 1;
        if (stride(1 - moving) != 0) {
            return std::nullopt;
        }
        const bool is_signed = in_.op == Op::smin || in_.op == Op::smax;
        const bool is_least = in_.op == Op::umin || in_.op == Op::smin;
        const std::string nearest =
            (stride(moving) > 0) == is_least ? last(moving, is_signed) : first(moving, is_signed);
        return with_stride(bits(moving),
                           both(unwrapped(moving, is_signed),
                                fmt::format("({} {} {})", nearest,
                                            is_least ? "<=" : ">=", first(1 - moving, is_signed))));
    }

    /// The guess is that all lanes have one quotient, as when an index is cut into row and column.
    MaybeRule divide() const {
        if (stride(1) != 0 || !seldom_crosses(0, constant(1).value_or(UINT64_MAX))) {
            return std::nullopt;
        }
        const bool is_signed = in_.op == Op::sdiv || in_.op == Op::srem;
        const std::string signs =
            is_signed ? fmt::format("({}({{0}} | {{1}}) >= 0)", type(true)) : "";
        const std::string test =
            both(both(signs, unwrapped(0, is_signed)),
                 fmt::format("({{1}} - urem({{0}}, {{1}}) > {}({}))", type(false), span(0)));
        return with_stride(in_.op == Op::urem || in_.op == Op::srem ? bits(0) : 0, test);
    }

    /// The guess is that no lane closes the gap between the two.
    MaybeRule equal() const {
        const std::int64_t gain = stride(0) - stride(1);
        if (gain == 0) {
            return StrideRule{};
        }
        return StrideRule{0,
                          fmt::format("({} > {}({} * reach))", gain > 0 ? "{1} - {0}" : "{0} - {1}",
                                      type(false), std::abs(gain))};
    }

    /// If the first and the last lane agree, so do those between them.
    MaybeRule less() const {
        const bool is_signed = in_.op == Op::slt;
        if (rules_.is_guard_[value_] && !is_signed && stride(0) > 0 && stride(1) == 0) {
            // In a loop this is one comparison, since the right side doesn't change.
            return StrideRule{
                0, fmt::format("({{0}} < {{1}} - lesser({{1}}, {}({})))", type(false), span(0)),
                true};
        }
        return StrideRule{
            0, both(both(unwrapped(0, is_signed), unwrapped(1, is_signed)),
                    fmt::format("(({} < {}) == ({} < {}))", first(0, is_signed),
                                first(1, is_signed), last(0, is_signed), last(1, is_signed)))};
    }

    MaybeRule select() const {
        if (stride(1) == stride(2)) {
            return with_stride(bits(1));
        }
        if (stride(1) != 0 && stride(2) != 0) {
            return std::nullopt;
        }
        return with_stride(bits(1) + bits(2), stride(1) != 0 ? "{0}" : "!{0}");
    }

    const StrideRules& rules_;
    ir::Value value_;
    const ir::Instruction& in_;
};

StrideRules::StrideRules(const ir::Kernel& kernel, unsigned lanes,
                         const std::vector<LaneShape>& shapes)
    : kernel_(kernel),
      lanes_(lanes),
      shapes_(shapes),
      bounds_(bounds_in_any_lane(kernel)),
      trailing_zeros_(known_trailing_zeros(kernel)),
      is_guard_(kernel.code.size()) {
    const ir::Instruction* test = nullptr;
    for (const ir::Instruction& in : kernel.code) {
        if (in.op == Op::fault && test != nullptr && test->op == Op::invert) {
            is_guard_[test->operands[0]] = true;
        }
        if (info(in.op).effect == ir::Effect::control) {
            test = in.op == Op::if_ ? &kernel.code[in.operands[0]] : nullptr;
        }
    }
}

std::optional<StrideRule> StrideRules::apply(ir::Value value) const {
    return Operands(*this, value).apply();
}

}  // namespace weft::detail::codegen
