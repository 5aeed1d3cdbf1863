// Replaces tile matrices with each thread's arrays of slots, tile memory and barriers.
//
// A loop whose loads feed tensor cores is software-pipelined. Tile memory holds a ring of stages
// for each such load. An iteration waits for its own stage, and starts the copies for the last one.

#include <map>

#include <weft/detail/arithmetic.hpp>

#include "compiler/passes/matrices/exchanges.hpp"
#include "compiler/passes/matrices/lookahead.hpp"
#include "compiler/passes/matrices/storage.hpp"
#include "compiler/passes/matrices/tensor_cores.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

class MatrixLowering {
public:
    MatrixLowering(const Kernel& source, Builder& builder, const MatrixPlan& plan,
                   unsigned subgroup_size)
        : source_(source),
          b_(builder),
          plan_(plan),
          storage_(source),
          f_(builder, plan),
          subgroup_size_(subgroup_size),
          emitted_(source.code.size(), no_value) {}

    Value lower(const Instruction& in, Value original) {
        location_ = in.location;
        if (in.op == Op::loop || in.op == Op::end_loop) {
            in.op == Op::loop ? begin_loop(in, original) : end_loop(in);
            return no_value;
        }
        const bool moves_matrix = (in.op == Op::get || in.op == Op::set) &&
                                  source_.variables[in.immediate] == Type::matrix;
        if (!moves_matrix && !is_matrix_op(in.op)) {
            return emitted_[original] = b_.emit(in);
        }
        locate(false);
        if (moves_matrix) {
            move(source_.code[original], original);
            return no_value;
        }
        // This barrier's guard finds the threads that skip an operation which has none of its own.
        if (in.mode == may_diverge) {
            b_.emit({.op = Op::barrier, .mode = may_diverge});
        }
        f_.barrier_mode = in.mode;
        return emitted_[original] = lower_matrix_op(in, original);
    }

private:
    using Copies = std::vector<std::pair<ViewWindow, StagedFactor>>;

    /// The accesses that this pass makes keep within their memory, unless a view is the user's own.
    void locate(bool is_users) {
        Location location = source_.locations[location_];
        location.trusted |= !is_users;
        b_.set_location(intern(b_.kernel().locations, location));
    }

    Fragment fragment(std::uint32_t array, const std::optional<MatrixAttributes>& type) {
        const auto found = fragments_.find(array);
        return found != fragments_.end() ? found->second
                                         : fragments_[array] = f_.allocate(type.value());
    }

    Fragment fragment(Value matrix) {
        return fragment(storage_.of_value[matrix], plan_.types.values[matrix]);
    }

    Factor factor(Value matrix) {
        return plan_.staged.contains(matrix) ? Factor(staged_.at(matrix)) : fragment(matrix);
    }

    void move(const Instruction& in, Value original) {
        const Fragment variable =
            fragment(storage_.of_variable[in.immediate], plan_.types.variables[in.immediate]);
        if (in.op == Op::get) {
            f_.copy(fragment(original), variable);
        } else if (source_.code[in.operands[0]].op != Op::matrix_new) {
            f_.copy(variable, fragment(in.operands[0]));
        }
    }

    /// The scalar operands of `in` are the builder's values.
    Value lower_matrix_op(const Instruction& in, Value original) {
        const MatrixAttributes type = attributes_of(in);
        const auto [first, second, third, fourth] = source_.code[original].operands;
        const Place slot{in.operands[1], in.operands[2]};
        switch (in.op) {
        case Op::matrix_slots: return b_.u32(f_.slots(type, type.axis));
        case Op::matrix_index: return f_.index(type, type.axis, in.operands[0]);
        case Op::matrix_steps: return b_.u32(f_.axis(type.axis).steps());
        case Op::matrix_get: return f_.get(fragment(first), slot);
        case Op::matrix_set:
            f_.copy(fragment(original), fragment(first));
            f_.set(fragment(original), slot, in.operands[3]);
            break;
        case Op::matrix_exchange:
            exchange_slots(f_, fragment(original), fragment(first),
                           f_.axis(type.axis).partner_bit(type.step), subgroup_size_);
            break;
        case Op::matrix_transpose: transpose(original, first); break;
        case Op::matrix_multiply:
            f_.copy(fragment(original), fragment(third));
            plan_.on_tensor_cores.contains(original)
                ? multiply_on_tensor_cores(f_, fragment(original), factor(first), factor(second),
                                           [&] { start_late_copies(original); })
                : multiply_slots(f_, fragment(original), fragment(first), fragment(second));
            break;
        case Op::matrix_agree: require_agreement(in.operands[0]); break;
        case Op::matrix_load: load(original); break;
        case Op::matrix_store:
            store_slots(f_, window(original), fragment(fourth), locator(type));
            break;
        default: break;
        }
        return no_value;
    }

    void require_agreement(Value number) {
        const Address first{f_.exchange_memory(8, 8), b_.u64(0), 8};
        f_.barrier();
        b_.when(b_.op_with(Op::eq, b_.builtin(Builtin::local_index), 0),
                [&] { b_.store(8, first, number); });
        f_.barrier();
        const Value differs = b_.invert(b_.op(Op::eq, b_.load(Type::u64, 8, first), number));
        locate(true);
        b_.when(differs, [&] {
            b_.fault(MessageKind::mistake,
                     "a tile matrix is given a view, a corner or a number that differs between the "
                     "tile's threads");
        });
    }

    void transpose(Value result, Value matrix) {
        if (!plan_.staged.contains(result)) {
            transpose_slots(f_, fragment(result), fragment(matrix));
            return;
        }
        StagedFactor& factor = staged_[result] = staged_.at(matrix);
        factor.is_transposed = !factor.is_transposed;
    }

    ViewWindow window(Value access) {
        return {b_, source_, source_.code[access], [&](Value value) { return emitted_[value]; }};
    }

    std::function<void(bool)> locator(const MatrixAttributes& access) {
        return [this, is_vetted = access.vetted != 0](bool is_users) {
            locate(is_users && !is_vetted);
        };
    }

    void load(Value load) {
        if (!plan_.staged.contains(load)) {
            load_slots(f_, window(load), fragment(load),
                       locator(attributes_of(source_.code[load])));
        } else if (!staged_.contains(load)) {
            allocate_stages(load, 1);
            f_.barrier();
            start_copy(f_, window(load), staged_.at(load));
            b_.emit({.op = Op::commit_copies});
            wait_for_copies(0);
            publish_factors(f_);
        }
    }

    void allocate_stages(Value load, unsigned stages) {
        const MatrixAttributes type = attributes_of(source_.code[load]);
        const Root ring{.kind = RootKind::scratch,
                        .size = std::uint64_t{stages} * factor_bytes(type),
                        .alignment = factor_alignment};
        staged_[load] = {b_.add_root(ring), b_.u32(0), type};
    }

    void wait_for_copies(unsigned pending) {
        b_.emit({.op = Op::wait_copies, .immediate = pending});
    }

    StagedFactor in_stage(Value load, Value stage) const {
        StagedFactor factor = staged_.at(load);
        factor.start = b_.op_with(Op::mul, stage, factor_bytes(factor.stored));
        return factor;
    }

    /// The copies for the iteration that comes `ahead` after this one.
    Copies plan_copies(Value loop, unsigned ahead, Value stage) {
        Lookahead lookahead(b_, source_, emitted_, loop, ahead);
        Copies copies;
        for (const Value load : plan_.prefetched.at(loop)) {
            const ViewWindow from(b_, source_, source_.code[load], std::ref(lookahead));
            copies.emplace_back(from, in_stage(load, stage));
        }
        return copies;
    }

    void start_copies(const Copies& copies) {
        for (const auto& [from, to] : copies) {
            start_copy(f_, from, to);
        }
        b_.emit({.op = Op::commit_copies});
    }

    void start_late_copies(Value product) {
        if (late_copies_.contains(product)) {
            start_copies(late_copies_.at(product));
        }
    }

    /// The first product on tensor cores that each iteration of a loop runs, if there is one.
    std::optional<Value> first_product(Value loop) const {
        for (Value i = loop + 1; i < ends_[loop];
             i = opens_block(source_.code[i].op) ? ends_[i] : i + 1) {
            if (plan_.on_tensor_cores.contains(i)) {
                return i;
            }
        }
        return std::nullopt;
    }

    void begin_loop(Instruction in, Value loop) {
        open_loops_.push_back(loop);
        if (!plan_.in_registers && picks_slots(loop)) {
            in.mode = static_cast<std::uint8_t>(Unroll::automatic);
        }
        if (!plan_.prefetched.contains(loop)) {
            b_.emit(in);
            return;
        }
        const std::vector<Value>& loads = plan_.prefetched.at(loop);
        const unsigned last = plan_.stages - 1;
        locate(false);
        f_.barrier_mode = source_.code[loads.front()].mode;
        for (const Value load : loads) {
            allocate_stages(load, plan_.stages);
        }
        f_.barrier();
        for (unsigned stage = 0; stage < last; ++stage) {
            start_copies(plan_copies(loop, stage, b_.u32(stage)));
        }
        const Variable previous = b_.variable_from(b_.u32(last));

        b_.emit(in);
        wait_for_copies(last - 1);
        // Past this barrier, no thread still reads the previous iteration's stage.
        publish_factors(f_);
        const Value free = b_.get(previous);
        const Copies copies = plan_copies(loop, last, free);
        if (const std::optional<Value> product = first_product(loop)) {
            late_copies_[*product] = copies;
        } else {
            start_copies(copies);
        }
        const Value next = b_.op_with(Op::add, free, 1);
        const Value wraps = b_.op_with(Op::eq, free, last);
        const Value stage = b_.select(wraps, b_.u32(0), next);
        b_.set(previous, stage);
        for (const Value load : loads) {
            staged_[load] = in_stage(load, stage);
        }
    }

    void end_loop(const Instruction& in) {
        b_.emit(in);
        if (plan_.prefetched.contains(open_loops_.back())) {
            wait_for_copies(0);
        }
        open_loops_.pop_back();
    }

    /// Whether a loop is one of those over slots: it holds no operation on a whole matrix.
    bool picks_slots(Value loop) const {
        const auto body = std::span(source_.code).subspan(loop, ends_[loop] - loop);
        return std::ranges::any_of(body, is_matrix_op, &Instruction::op) &&
               std::ranges::none_of(body, [](const Instruction& in) {
                   return is_matrix_op(in.op) && info(in.op).effect == Effect::writes;
               });
    }

    const Kernel& source_;
    Builder& b_;
    const MatrixPlan& plan_;
    MatrixStorage storage_;
    FragmentBuilder f_;
    unsigned subgroup_size_;
    /// The builder's value for each of the source's scalars.
    std::vector<Value> emitted_;
    std::vector<std::size_t> ends_ = match_blocks(source_.code);
    std::map<std::uint32_t, Fragment> fragments_;
    std::map<Value, StagedFactor> staged_;
    /// For a product, the copies that start while it runs.
    std::map<Value, Copies> late_copies_;
    std::vector<Value> open_loops_;
    std::uint32_t location_ = 0;
};

/// What is left of the device's tile memory beside the kernel's own, its collectives' and its
/// guards'.
std::size_t spare_memory(const Kernel& kernel, const Specialization& facts) {
    std::size_t used = 8 * facts.tile[0] + 64;
    for (std::size_t i = 0; i < facts.arguments.size(); ++i) {
        used += round_up(facts.arguments[i].count * kernel.parameters[i].size, wide_bytes);
    }
    return facts.matrices.tile_memory - std::min(used, facts.matrices.tile_memory);
}

}  // namespace

unsigned threads_for_matrices(const Kernel& kernel, MatrixMethod method, unsigned max_threads) {
    // The number doesn't depend on the memory.
    return MatrixPlan(kernel, method, max_threads, 0).layout.threads();
}

LoweredMatrices lower_matrices(const Kernel& kernel, const Specialization& facts,
                               unsigned subgroup_size) {
    const MatrixPlan plan(kernel, facts.matrices.method, facts.tile[0],
                          spare_memory(kernel, facts));
    Kernel lowered = kernel;
    lowered.code.clear();
    Builder builder(lowered);
    MatrixLowering lowering(kernel, builder, plan, subgroup_size);
    replay(builder, kernel.code, [&](Builder&, const Instruction& in, Value original) {
        return lowering.lower(in, original);
    });
    remove_dead_code(lowered);
    return {std::move(lowered), plan.wants_two_tiles ? 2U : 0U};
}

}  // namespace weft::detail::ir
