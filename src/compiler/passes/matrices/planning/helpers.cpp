#include "compiler/passes/matrices/planning/helpers.hpp"

#include "compiler/ir/dead_code.hpp"

namespace weft::detail::ir {
namespace {

bool is_same_for_helpers(const Kernel& kernel, const Instruction& in, bool is_guarded) {
    switch (in.op) {
    case Op::builtin: {
        const auto which = in.mode_as<Builtin>();
        return which != Builtin::local_index && which != Builtin::position &&
               which != Builtin::index;
    }
    case Op::load:
        // A guard that fails gives any value, with which a loop might never end.
        return kernel.is_bound(in.root, Binding::value) ||
               kernel.is_bound(in.root, Binding::constant) ||
               (!is_guarded && kernel.is_bound(in.root, Binding::span) &&
                !kernel.parameter_of(in.root)->written);
    case Op::get:
    case Op::set: return kernel.variables[in.immediate] != Type::matrix;
    case Op::function: return false;
    case Op::matrix_axis: return true;
    default: return info(in.op).effect == Effect::pure || info(in.op).effect == Effect::control;
    }
}

}  // namespace

std::vector<bool> slice_for(const Kernel& kernel, const std::set<Value>& loads) {
    return find_live(kernel, [&](Value effect) { return loads.contains(effect); });
}

bool helpers_can_follow(const Kernel& kernel, Value load, bool is_guarded) {
    const std::vector<bool> slice = slice_for(kernel, {load});
    const auto end =
        static_cast<Value>(slice.rend() - std::find(slice.rbegin(), slice.rend(), true));
    Value last_loop_end = load;
    for (Value i = 0; i < end; ++i) {
        if (slice[i] && i != load && !is_same_for_helpers(kernel, kernel.code[i], is_guarded)) {
            return false;
        }
        last_loop_end = slice[i] && kernel.code[i].op == Op::end_loop ? i : last_loop_end;
    }
    for (Value i = 0; const Instruction& in : kernel.code) {
        // After a check of its own has failed, a kernel's loops must be cut short.
        const bool may_fail = in.op == Op::fault && i < last_loop_end &&
                              kernel.messages[in.immediate].kind != MessageKind::mistake;
        if (may_fail || ((is_matrix_op(in.op) || is_convergent(in.op)) && in.mode == may_diverge)) {
            return false;
        }
        ++i;
    }
    return true;
}

}  // namespace weft::detail::ir
