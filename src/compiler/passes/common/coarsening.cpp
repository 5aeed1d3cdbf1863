#include "compiler/passes/common/coarsening.hpp"

#include <bit>

namespace weft::detail::ir {
namespace {

/// Past this much work for a thread, arithmetic hides the memory's latency anyway, and copies of
/// the body only cost registers and compile time.
constexpr std::size_t max_cost = 1024;
constexpr std::size_t max_bytes_per_thread = 256;

std::size_t cost(const Instruction& in) {
    switch (in.op) {
    case Op::constant:
    case Op::get:
    case Op::set: return 0;
    case Op::math: return 20;
    case Op::loop:
    case Op::call:
    case Op::atomic:
    case Op::compare_exchange: return max_cost;
    default: return in.op == Op::fdiv || is_division(in.op) ? 8 : 1;
    }
}

/// Whether a span is indexed by the thread's position. Such accesses are coalesced, as neighbouring
/// threads reach neighbouring bytes, and coarsening would spread them apart.
bool indexes_by_position(const Kernel& kernel) {
    std::vector<bool> value(kernel.code.size());
    std::vector<bool> variable(kernel.variables.size());
    for (Value i = 0; const Instruction& in : kernel.code) {
        const bool derived = std::ranges::any_of(in.inputs(), [&](Value v) { return value[v]; });
        if (is_access(in.op) && kernel.is_bound(in.root, Binding::span) && value[in.operands[0]]) {
            return true;
        }
        if (in.op == Op::set && derived) {
            variable[in.immediate] = true;
        }
        const bool along_x =
            in.op == Op::builtin && in.immediate == 0 && in.mode_as<Builtin>() != Builtin::extent;
        value[i++] = along_x || (in.op == Op::get ? variable[in.immediate] : derived);
    }
    return false;
}

/// The last statement, if it is a branch that claims a record in one of the runtime's buffers.
std::size_t find_report(const Kernel& kernel) {
    const std::vector<std::size_t> ends = match_blocks(kernel.code);
    const auto claims = [&](const Instruction& in) {
        return in.op == Op::compare_exchange && kernel.roots[in.root].kind == RootKind::buffer;
    };
    const auto last =
        static_cast<std::size_t>(std::ranges::find(ends, ends.size() - 1) - ends.begin());
    return std::ranges::any_of(std::span(kernel.code).subspan(last), claims) ? last : ends.size();
}

/// False if the access is not at a fixed place in its element, or straddles another.
bool add_slice(std::vector<ElementSlice>& slices, const Kernel& kernel, const Instruction& access,
               bool conditional) {
    const Instruction& offset = kernel.code[access.operands[0]];
    const std::uint64_t start = offset.immediate;
    const std::uint32_t size = kernel.parameter_of(access.root)->size;
    if (offset.op != Op::constant || start >= size || start + access.bytes > size) {
        return false;
    }
    auto slice = std::ranges::find_if(slices, [&](const ElementSlice& other) {
        return other.root == access.root && other.offset < start + access.bytes &&
               start < other.offset + other.bytes;
    });
    if (slice == slices.end()) {
        slice = slices.insert(slice, {access.root, start, access.bytes, access.alignment});
    }
    slice->read |= access.op == Op::load;
    slice->always_written |= access.op == Op::store && !conditional;
    return slice->offset == start && slice->bytes == access.bytes;
}

}  // namespace

Coarsening plan_coarsening(const Kernel& kernel, const Specialization& facts) {
    if (kernel.cooperative || (facts.rank > 1 && !facts.even_rows)) {
        return {};
    }
    Coarsening plan{.report = find_report(kernel)};
    std::size_t total_cost = 0;
    std::uint32_t largest = 1;
    int depth = 0;
    for (std::size_t i = 0; const Instruction& in : kernel.code) {
        total_cost += i++ < plan.report ? cost(in) : 1;
        depth += static_cast<int>(opens_block(in.op)) - static_cast<int>(closes_block(in.op));
        if (is_access(in.op) && kernel.is_bound(in.root, Binding::element)) {
            if (!facts.arguments[kernel.roots[in.root].index].aligned ||
                !add_slice(plan.slices, kernel, in, depth > 0)) {
                return {};
            }
            largest = std::max(largest, kernel.parameter_of(in.root)->size);
        }
    }
    std::size_t bytes = 0;
    for (const ElementSlice& slice : plan.slices) {
        bytes += slice.bytes;
    }
    // The largest element fills one wide access, so that a subgroup's accesses stay contiguous.
    plan.elements = wide_bytes / std::bit_ceil(largest);
    while (plan.elements * total_cost > max_cost || plan.elements * bytes > max_bytes_per_thread) {
        plan.elements /= 2;
    }
    return plan.elements < 2 || bytes == 0 || indexes_by_position(kernel) ? Coarsening{} : plan;
}

}  // namespace weft::detail::ir
