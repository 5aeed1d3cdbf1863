#include "compiler/passes/matrices/emission/fragments.hpp"

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {

FragmentBuilder::FragmentBuilder(Builder& builder, const MatrixPlan& matrix_plan,
                                 bool has_short_spans)
    : b(builder), plan(matrix_plan), is_narrow(has_short_spans) {
    if (plan.target.method == MatrixMethod::wgmma && !plan.on_units.empty()) {
        subgroup = b.emit({.op = Op::subgroup_number, .type = Type::u32});
    }
}

Fragment FragmentBuilder::allocate(const MatrixAttributes& type, bool is_unrounded) const {
    const unsigned word = size_of(word_for(type.element));
    return {b.add_root({.kind = RootKind::local,
                        .index = word,
                        .size = std::uint64_t{word} * slots(type, 0) * slots(type, 1),
                        .alignment = word}),
            type, is_unrounded};
}

Place FragmentBuilder::position(const MatrixAttributes& type, const Place& slot) const {
    return {index(type, 0, slot[0]), index(type, 1, slot[1])};
}

Address FragmentBuilder::word_at(std::uint32_t root, Value index, unsigned word_bytes) const {
    return {root, b.op_with(Op::mul, b.resize(index, Type::u64), word_bytes), word_bytes};
}

Address FragmentBuilder::address(const Fragment& fragment, const Place& slot) const {
    const Value number =
        b.op(Op::add, b.op_with(Op::mul, slot[0], slots(fragment.type, 1)), slot[1]);
    return word_at(fragment.root, number, size_of(word_for(fragment.type.element)));
}

Value FragmentBuilder::get(const Fragment& from, const Place& slot) const {
    const Type word = word_for(from.type.element);
    const Value bits = b.load(word, size_of(word), address(from, slot));
    return from.is_unrounded ? b.op(rounding_to(from.type.element), b.op(Op::from_bits, bits))
                             : bits;
}

Value FragmentBuilder::get_run(const Fragment& from, const Place& slot, unsigned count) const {
    const auto at = [&](unsigned i) { return Place{slot[0], b.op_with(Op::add, slot[1], i)}; };
    if (from.is_unrounded && count == 2 && plan.target.method != MatrixMethod::cooperative) {
        const auto real = [&](unsigned i) {
            return b.op(Op::from_bits, b.load(Type::u32, 4, address(from, at(i))));
        };
        return b.emit({.op = Op::round_pair,
                       .type = Type::u32,
                       .operands = operands_of(real(0), real(1)),
                       .immediate = from.type.element == MatrixElement::bf16 ? 1U : 0U});
    }
    std::vector<std::pair<Value, unsigned>> parts;
    parts.reserve(count);
    for (unsigned i = 0; i < count; ++i) {
        parts.emplace_back(get(from, at(i)), size_of(from.type.element));
    }
    return count == 1 ? parts[0].first : join_bytes(b, parts);
}

void FragmentBuilder::set(const Fragment& to, const Place& slot, Value bits) const {
    b.store(size_of(b.type(bits)), address(to, slot), bits);
}

void FragmentBuilder::copy(const Fragment& to, const Fragment& from) const {
    if (to.root != from.root) {
        for_slots(to.type, 1, [&](const Place& slot) { set(to, slot, get(from, slot)); });
    }
}

void FragmentBuilder::count_to(unsigned count, unsigned step, Unroll unroll,
                               const std::function<void(Value)>& body) const {
    if (count <= step) {
        body(b.u32(0));
        return;
    }
    const Variable counter = b.variable_from(b.u32(0));
    b.loop(
        [&] {
            const Value now = b.get(counter);
            b.assume_at_most(now, count - step);
            body(now);
            const Value next = b.op_with(Op::add, now, step);
            b.break_if(b.invert(b.op_with(Op::ult, next, count)));
            b.set(counter, next);
        },
        unroll);
}

void FragmentBuilder::count_slots(unsigned count, unsigned step,
                                  const std::function<void(Value)>& body) const {
    count_to(count, step, plan.in_registers ? Unroll::fully : Unroll::automatic, body);
}

void FragmentBuilder::for_slots(const MatrixAttributes& type, unsigned width,
                                const std::function<void(const Place&)>& body) const {
    count_slots(slots(type, 0), 1, [&](Value row) {
        count_slots(slots(type, 1), width, [&](Value column) { body({row, column}); });
    });
}

void FragmentBuilder::in_one_holder(const MatrixAttributes& type,
                                    const std::function<void()>& body) const {
    Value start = b.u32(0);
    for (unsigned which = 0; which < 2; ++which) {
        start =
            type.side(which) == 1 ? b.op(Op::bit_or, start, axis(which).thread_start(b)) : start;
    }
    b.constant_of(start) ? body() : b.when(b.op_with(Op::eq, start, 0), body);
}

void FragmentBuilder::barrier() const { b.emit({.op = Op::barrier, .mode = barrier_mode}); }

void FragmentBuilder::publish_factors() const {
    if (!plan.by_wgmma.empty()) {
        b.emit({.op = Op::fence_copies});
    }
    barrier();
}

Value FragmentBuilder::shuffle_xor(Value bits, unsigned mask) const {
    const Value partner = b.op_with(Op::bit_xor, b.builtin(Builtin::local_index), mask);
    const Value lane = b.op_with(Op::urem, partner, plan.subgroup_size);
    return b.emit({.op = Op::shuffle, .type = Type::u32, .operands = operands_of(bits, lane)});
}

std::uint32_t FragmentBuilder::exchange_memory(unsigned word_bytes, std::size_t bytes) {
    return shared_root(word_bytes, wide_bytes, bytes);
}

std::uint32_t FragmentBuilder::factor_memory(std::size_t bytes) {
    return shared_root(0, plan.shape_for_units({}).alignment(), bytes);
}

std::uint32_t FragmentBuilder::shared_root(unsigned key, unsigned alignment, std::size_t bytes) {
    const auto [found, is_new] = shared_roots_.try_emplace(key);
    if (is_new) {
        found->second = b.add_root({.kind = RootKind::scratch, .alignment = alignment});
    }
    std::uint64_t& size = b.kernel().roots[found->second].size;
    size = std::max<std::uint64_t>(size, bytes);
    return found->second;
}

}  // namespace weft::detail::ir
