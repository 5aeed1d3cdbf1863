#include "compiler/passes/guards/access_guard.hpp"

#include <fmt/core.h>
#include <set>
#include <utility>

namespace weft::detail::ir {

AccessGuard::AccessGuard(Builder& b, const AnalyzedKernel& code, const Kernel& portable,
                         std::span<const Value> values, const AccessRun& run, bool is_narrow)
    : b_(b),
      code_(code),
      run_(run),
      root_(code[run.members[0].access].root),
      parameter_(portable.parameter_of(root_)),
      region_(describe_region(portable, root_)),
      count_(code.counts[root_] == no_value ? no_value : values[code.counts[root_]]),
      offset_(b.resize(values[code[run.members[0].access].operands[0]], Type::u64)),
      base_(b.u64(0)),
      is_narrow_(count_ == no_value ? code.kernel.roots[root_].size <= low_bits(31)
                                    : is_narrow && run.unit == region_.element_size) {
    for (const auto [value, shift, factor] : run.terms) {
        const Op op = code[value].type == Type::u32 ? Op::lshr : Op::ashr;
        const Value units = b.resize(b.op_with(op, values[value], shift), Type::u64);
        base_ = b.op(Op::add, b.op_with(Op::mul, units, factor), base_);
    }
}

Value AccessGuard::is_inside(std::int64_t first, std::int64_t last) {
    Value limit = count_ == no_value
                      ? b_.u64(code_.kernel.roots[root_].size / run_.unit)
                      : b_.op_with(Op::mul, count_, region_.element_size / run_.unit);
    if (last != first) {
        limit = b_.op_with(Op::sub, b_.op_with(Op::umax, limit, last - first), last - first);
    }
    const Value index = index_of(first);
    // A negative `int` is at least 2^31 when it is read as unsigned.
    if (const Instruction wide = b_.at(index); wide.op == Op::sext && is_narrow_) {
        return b_.op(Op::ult, wide.operands[0], b_.resize(limit, Type::u32));
    }
    return b_.op(Op::ult, index, limit);
}

void AccessGuard::raise(Value access, std::string text, Value position, std::uint32_t element_size,
                        Value length) {
    const std::vector<Location>& locations = code_.kernel.locations;
    for (std::uint32_t call = code_[access].location; (call = locations[call].caller) != 0;) {
        text += ", called from ";
        // The text is a format, and a file's name may hold braces.
        for (const char c : describe_location(code_.kernel, call)) {
            text.append(c == '{' || c == '}' ? 2 : 1, c);
        }
    }
    const Message message{
        .text = std::move(text), .location = code_[access].location, .element_size = element_size};
    b_.set_location(message.location);
    b_.kernel().messages.push_back(message);
    b_.emit({.op = Op::fault,
             .operands = operands_of(position, length),
             .immediate = b_.kernel().messages.size() - 1});
}

void AccessGuard::raise_overrun(const AccessRun::Member& member) {
    const Instruction& in = code_[member.access];
    const std::string length =
        count_ != no_value ? "{1}"
                           : std::to_string(code_.kernel.roots[root_].size / region_.element_size);
    // An access to several elements is named by its last.
    const bool is_wide = in.bytes > region_.element_size || run_.unit > 1;
    raise(member.access, describe_overrun(describe_access(in.op), region_, "{0}", length),
          index_of(is_wide ? member.last : member.first), region_.element_size / run_.unit, count_);
}

Value AccessGuard::check_bounds(const FaultIf& fault_if) {
    const Value inside = is_inside(run_.first(), run_.last());
    fault_if(b_.invert(inside), [&] {
        std::set<std::pair<std::int64_t, std::int64_t>> tested;
        for (const AccessRun::Member& member : run_.members) {
            if (!tested.emplace(member.first, member.last).second) {
                continue;
            }
            const Value own = is_inside(member.first, member.last);
            if (own == inside) {
                raise_overrun(member);
                return;
            }
            b_.when(b_.invert(own), [&] { raise_overrun(member); });
        }
    });
    return inside;
}

// On CUDA a misaligned access would end the context.
Value AccessGuard::check_alignment(const FaultIf& fault_if) {
    const Value access = run_.members[0].access;
    const Instruction& in = code_[access];
    const bool start_matters =
        parameter_ != nullptr && parameter_->is_buffer() && in.alignment > parameter_->alignment;
    const Value start =
        start_matters ? b_.emit({.op = Op::address, .type = Type::u64, .root = root_}) : b_.u64(0);
    const Value aligned = b_.op_with(
        Op::eq, b_.op_with(Op::bit_and, b_.op(Op::add, start, offset_), in.alignment - 1), 0);
    fault_if(b_.invert(aligned), [&] {
        raise(access,
              fmt::format("{} of {} bytes is misaligned: {} {{0}} of {}", describe_access(in.op),
                          in.bytes, region_.unit, region_.name),
              offset_, region_.element_size, no_value);
    });
    return aligned;
}

Value AccessGuard::redirected_start(Value allowed) {
    const Type type = is_narrow_ ? Type::u32 : Type::u64;
    const Value index = b_.resize(index_of(run_.first()), type);
    const Value safe = b_.select(allowed, index, b_.constant(type, 0));
    return b_.op_with(Op::mul, b_.resize(safe, Type::u64), run_.unit);
}

}  // namespace weft::detail::ir
