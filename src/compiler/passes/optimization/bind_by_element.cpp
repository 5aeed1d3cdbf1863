// A loop's body names its elements itself, as in `y[i] += a * x[i]`. Where every access to a span
// stays within the element at the thread's own index, this binds the span per element, as if the
// kernel had taken a `T&`. Thread coarsening then applies to it.

#include <optional>

#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// The thread's index times `factor`, plus `constant`.
struct IndexMultiple {
    std::uint64_t factor = 0;
    std::uint64_t constant = 0;
};

/// For each value, its form if it has that one. The index is below 2^31.
std::vector<std::optional<IndexMultiple>> find_multiples(const Kernel& kernel, bool is_flat) {
    std::vector<std::optional<IndexMultiple>> forms(kernel.code.size());
    for (Value i = 0; i < kernel.code.size(); ++i) {
        const Instruction& in = kernel.code[i];
        if (in.op == Op::builtin) {
            const auto which = in.mode_as<Builtin>();
            if (which == Builtin::index ||
                (is_flat && which == Builtin::position && in.immediate == 0)) {
                forms[i] = {1, 0};
            }
            continue;
        }
        const auto form = in.inputs().empty() ? std::nullopt : forms[in.operands[0]];
        if (!form) {
            continue;
        }
        const Instruction& last = kernel.code[in.inputs().back()];
        const std::uint64_t number = last.immediate;
        if (in.op == Op::zext || in.op == Op::sext || in.op == Op::trunc) {
            forms[i] = form->factor == 1 && form->constant == 0 ? form : std::nullopt;
        } else if (last.op != Op::constant || in.type != Type::u64) {
            continue;
        } else if (in.op == Op::add) {
            forms[i] = {form->factor, form->constant + number};
        } else if (in.op == Op::mul) {
            forms[i] = {form->factor * number, form->constant * number};
        } else if (in.op == Op::shl && number < 64) {
            forms[i] = {form->factor << number, form->constant << number};
        }
    }
    return forms;
}

}  // namespace

void bind_by_element(Kernel& kernel, const Specialization& facts) {
    if (kernel.cooperative || facts.large ||
        std::ranges::none_of(facts.arguments, &ArgumentFacts::covers_space)) {
        return;
    }
    const auto forms = find_multiples(kernel, facts.rank == 1);
    std::vector<bool> is_own(kernel.parameters.size());
    for (std::size_t i = 0; i < is_own.size(); ++i) {
        is_own[i] = facts.arguments[i].covers_space;
    }
    // Where each access lies in its element.
    std::vector<std::uint64_t> within(kernel.code.size());
    for (Value i = 0; i < kernel.code.size(); ++i) {
        const Instruction& in = kernel.code[i];
        if (!has_root(in.op) || in.op == Op::count || !kernel.is_bound(in.root, Binding::span)) {
            continue;
        }
        const std::uint32_t size = kernel.parameter_of(in.root)->size;
        const auto form = is_access(in.op) ? forms[in.operands[0]] : std::nullopt;
        if (!form || form->factor != size || form->constant >= size ||
            form->constant + in.bytes > size) {
            is_own[kernel.roots[in.root].index] = false;
        } else {
            within[i] = form->constant;
        }
    }
    rewrite(kernel, [&](Builder& b, Instruction in, Value original) {
        if (is_access(in.op) && kernel.is_bound(in.root, Binding::span) &&
            is_own[kernel.roots[in.root].index]) {
            in.operands[0] = b.u64(within[original]);
        }
        return b.emit(in);
    });
    for (std::size_t i = 0; i < is_own.size(); ++i) {
        kernel.parameters[i].binding = is_own[i] ? Binding::element : kernel.parameters[i].binding;
    }
    remove_dead_code(kernel);
}

}  // namespace weft::detail::ir
