// Replaces tile matrices with each thread's arrays of slots, tile memory and barriers.

#include <map>

#include <weft/detail/arithmetic.hpp>

#include "compiler/passes/common/bytes.hpp"
#include "compiler/passes/matrices/emission/copies.hpp"
#include "compiler/passes/matrices/emission/copy_engine.hpp"
#include "compiler/passes/matrices/emission/exchanges.hpp"
#include "compiler/passes/matrices/emission/matrix_units.hpp"
#include "compiler/passes/matrices/emission/ring.hpp"
#include "compiler/passes/matrices/planning/lookahead.hpp"
#include "compiler/passes/matrices/planning/rounding.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// The cpu device's code is built with no launch in sight.
bool knows_launch(const Specialization& facts) { return !facts.arguments.empty(); }

bool may_alias(const Specialization& facts) {
    return !knows_launch(facts) || std::ranges::any_of(facts.arguments, [](const auto& argument) {
        return argument.same_as.has_value();
    });
}

class MatrixLowering {
public:
    MatrixLowering(const Kernel& source, Builder& builder, const MatrixPlan& plan,
                   DeviceProgram& program, const Specialization& facts)
        : source_(source),
          b_(builder),
          plan_(plan),
          storage_(source),
          f_(builder, plan, knows_launch(facts) && !facts.large),
          may_alias_(may_alias(facts)),
          emitted_(source.code.size(), no_value) {
        if (!plan.engine_loads().empty()) {
            engine_.emplace(ring_context(), program);
        }
    }

    void finish() const {
        if (engine_) {
            engine_->finish();
        }
    }

    Value lower(const Instruction& in, Value original) {
        location_ = in.location;
        for (const OpenLoop& loop : open_loops_) {
            if (loop.ring != nullptr) {
                loop.ring->reach(original);
            }
        }
        if (in.op == Op::if_ || in.op == Op::else_ || in.op == Op::end_if) {
            track_branches(in.op);
        }
        if (in.op == Op::loop || in.op == Op::end_loop) {
            in.op == Op::loop ? begin_loop(in, original) : end_loop(in);
            return no_value;
        }
        const bool moves_matrix = (in.op == Op::get || in.op == Op::set) &&
                                  source_.variables[in.immediate] == Type::matrix;
        if (!moves_matrix && !is_matrix_op(in.op)) {
            // Those loops end whatever a fault has done, so no guard need cut them short.
            if (in.op == Op::break_ && open_loops_.back().picks_slots) {
                locate(false);
            }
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
    struct OpenLoop {
        std::unique_ptr<Ring> ring;
        bool picks_slots;
    };

    RingContext ring_context() {
        return {source_, storage_, f_, emitted_,
                [this](std::uint32_t array, const MatrixAttributes& type) {
                    return fragment(array, type);
                }};
    }

    /// That of the innermost loop, or null.
    Ring* open_ring() const {
        return open_loops_.empty() ? nullptr : open_loops_.back().ring.get();
    }

    /// The accesses that this pass makes keep within their memory, unless a view is the user's own.
    void locate(bool is_users) {
        Location location = source_.locations[location_];
        location.trusted |= !is_users;
        b_.set_location(intern(b_.kernel().locations, location));
    }

    Fragment fragment(std::uint32_t array, const std::optional<MatrixAttributes>& type) {
        const auto found = fragments_.find(array);
        return found != fragments_.end()
                   ? found->second
                   : fragments_[array] = f_.allocate(type.value(), unrounded_.contains(array));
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
        const Value first = source_.code[original].operands[0];
        const Place slot{in.operands[1], in.operands[2]};
        switch (in.op) {
        case Op::matrix_slots: return b_.u32(f_.slots(type, type.axis));
        case Op::matrix_index: return f_.index(type, type.axis, in.operands[0]);
        case Op::matrix_steps: return b_.u32(f_.axis(type.axis).steps());
        case Op::matrix_fill:
            f_.for_slots(type, 1, [&](const Place& each) {
                f_.set(fragment(original), each, in.operands[0]);
            });
            break;
        case Op::matrix_get: return f_.get(fragment(first), slot);
        case Op::matrix_set:
            f_.copy(fragment(original), fragment(first));
            f_.set(fragment(original), slot,
                   fragment(original).is_unrounded
                       ? b_.op(Op::to_bits, emitted_[rounded_float(source_, original).value()])
                       : in.operands[3]);
            break;
        case Op::matrix_exchange:
            exchange_slots(f_, fragment(original), fragment(first),
                           f_.axis(type.axis).partner_bit(type.step));
            break;
        case Op::matrix_transpose: transpose(original, first); break;
        case Op::matrix_multiply: multiply(original); break;
        case Op::matrix_agree: require_agreement(in.operands[0]); break;
        case Op::matrix_load: load(original); break;
        case Op::matrix_store: store(original); break;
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
        StagedFactor factor = staged_.at(matrix);
        factor.is_transposed = !factor.is_transposed;
        staged_.insert_or_assign(result, factor);
    }

    ViewWindow window(Value access) {
        return {f_, source_, source_.code[access], [&](Value value) { return emitted_[value]; }};
    }

    std::function<void(bool)> locator(const MatrixAttributes& access) {
        return [this, is_vetted = access.vetted != 0](bool is_users) {
            locate(is_users && !is_vetted);
        };
    }

    void multiply(Value product) {
        const auto [a, b, addend, unused] = source_.code[product].operands;
        const Fragment sums = fragment(product);
        const bool by_wgmma = plan_.by_wgmma.contains(product);
        const bool overwrites = by_wgmma && starts_from_zero(source_, product);
        if (!overwrites) {
            f_.copy(sums, fragment(addend));
        }
        settle_loads();
        const std::array factors{factor(a), factor(b)};
        if (!plan_.on_units.contains(product)) {
            multiply_by_threads(f_, sums, factors, plan_.types.values[a].value().columns);
            return;
        }
        const auto kept = kept_factors_.find(a);
        const UnitProduct ready(
            f_, sums, factors,
            kept != kept_factors_.end() ? std::optional(kept->second) : std::nullopt);
        if (by_wgmma) {
            Ring* const ring = open_ring();
            // A pin may become a move, and the assembler would end the running products for that.
            if (!overwrites && (ring == nullptr || !ring->chains(product))) {
                pin_sums(f_, sums);
            }
            start_wgmma(f_, ready, overwrites);
            if (ring != nullptr) {
                ring->use_idle_time(product);
            }
            if (ring == nullptr || !ring->waits_for(product)) {
                wait_for_wgmma(f_, 0, std::array{sums});
            }
        } else if (plan_.target.method == MatrixMethod::cooperative) {
            multiply_cooperatively(f_, ready);
        } else {
            multiply_by_mma(f_, ready);
        }
    }

    void load(Value load) {
        if (!plan_.staged.contains(load)) {
            load_slots(f_, window(load), fragment(load),
                       locator(attributes_of(source_.code[load])));
            if (plan_.keeps_in_registers(load)) {
                kept_factors_[load] = keep_first_factor(f_, fragment(load), next_register_);
            }
            return;
        }
        if (plan_.is_in_ring(load)) {
            staged_.emplace(load, open_ring()->current(load));
            return;
        }
        const StagedLoad& staged = plan_.loads.at(load);
        if (staged.copy == CopyMethod::copy_engine) {
            staged_.emplace(load, engine_.value().await(load));
            return;
        }
        const StagedFactor& to =
            staged_.emplace(load, allocate_stages(b_, staged, 1)).first->second;
        const ViewWindow from = to.is_transposed ? window(load).transposed() : window(load);
        if (!open_loops_.empty()) {
            f_.barrier();
        }
        if (staged.copy == CopyMethod::through_registers) {
            const HeldShare held(f_, staged);
            held.fetch(from);
            held.deposit(to);
        } else {
            start_copy(f_, from, to);
            b_.emit({.op = Op::commit_copies});
            has_copies_ = true;
        }
        is_unsettled_ = true;
        // Its buffer must not be written while the copies read it.
        if (!open_loops_.empty() || may_alias_ || source_.parameter_of(from.root)->written) {
            settle_loads();
        }
    }

    /// Waits for the staged loads that are no ring's. That is put off, so that a ring can start its
    /// own first.
    void settle_loads() {
        if (std::exchange(is_unsettled_, false)) {
            if (has_copies_) {
                b_.emit({.op = Op::wait_copies});
            }
            f_.publish_factors();
        }
    }

    /// What one side of a branch has settled is still unsettled on the other, and after both.
    void track_branches(Op op) {
        if (op == Op::if_) {
            unsettled_outside_.push_back(is_unsettled_);
            return;
        }
        is_unsettled_ = unsettled_outside_.back();
        if (op == Op::end_if) {
            unsettled_outside_.pop_back();
        }
    }

    /// Other threads may read what a store writes, before it or after it. That is unless nothing
    /// else in the kernel reaches its memory, or could tell another tile of it.
    void store(Value store) {
        const Instruction& in = source_.code[store];
        const auto meets = [&](const Instruction& other) {
            return &other != &in && ((is_access(other.op) && other.root == in.root) ||
                                     is_atomic(other.op) || other.op == Op::fence);
        };
        const bool is_shared =
            may_alias_ || !open_loops_.empty() || std::ranges::any_of(source_.code, meets);
        if (is_shared) {
            f_.barrier();
        }
        store_slots(f_, window(store), fragment(in.operands[3]), locator(attributes_of(in)));
        if (is_shared) {
            f_.barrier();
        }
    }

    void begin_loop(Instruction in, Value loop) {
        if (!plan_.in_registers && picks_slots(loop)) {
            in.mode = static_cast<std::uint8_t>(Unroll::automatic);
        }
        std::unique_ptr<Ring> ring;
        if (plan_.rings.contains(loop)) {
            locate(false);
            f_.barrier_mode = source_.code[plan_.rings.at(loop).loads.front()].mode;
            ring = plan_.rings.at(loop).copy == CopyMethod::copy_engine
                       ? engine_.value().make_ring(loop)
                       : make_ring(ring_context(), loop);
            ring->enter();
            // Its body is long, and unrolling it would only cost registers.
            in.mode = static_cast<std::uint8_t>(Unroll::never);
        }
        const auto body = std::span(source_.code).subspan(loop, ends_[loop] - loop);
        if (std::ranges::count(body, Op::matrix_multiply, &Instruction::op) != 0) {
            settle_loads();
        }
        b_.emit(in);
        if (ring != nullptr) {
            ring->begin_iteration();
        }
        open_loops_.push_back({std::move(ring), picks_slots(loop)});
    }

    void end_loop(const Instruction& in) {
        b_.emit(in);
        if (const auto& ring = open_loops_.back().ring) {
            locate(false);
            ring->leave();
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
    /// Whether two of the kernel's buffers may be one.
    bool may_alias_;
    /// The builder's value for each of the source's scalars.
    std::vector<Value> emitted_;
    std::vector<std::size_t> ends_ = match_blocks(source_.code);
    std::set<std::uint32_t> unrounded_ = find_unrounded(source_, plan_, storage_);
    std::map<std::uint32_t, Fragment> fragments_;
    std::map<Value, StagedFactor> staged_;
    /// For the factors that stay in registers of cooperative matrices, the first of those.
    std::map<Value, unsigned> kept_factors_;
    unsigned next_register_ = first_kept_register;
    std::optional<CopyEngine> engine_;
    std::vector<OpenLoop> open_loops_;
    bool is_unsettled_ = false;
    bool has_copies_ = false;
    /// For each open branch.
    std::vector<bool> unsettled_outside_;
    std::uint32_t location_ = 0;
};

/// What is left of the device's tile memory beside the kernel's own, its collectives' and its
/// guards'.
std::size_t spare_memory(const Kernel& kernel, const Specialization& facts) {
    std::size_t used = 64;
    for (const Root& root : kernel.roots) {
        if (root.kind == RootKind::scratch) {
            used += round_up(root.size != 0 ? root.size : 8 * facts.tile[0], wide_bytes);
        }
    }
    for (std::size_t i = 0; knows_launch(facts) && i < kernel.parameters.size(); ++i) {
        used += round_up(facts.arguments[i].count * kernel.parameters[i].size, wide_bytes);
    }
    return facts.matrices.tile_memory - std::min(used, facts.matrices.tile_memory);
}

/// Folds in the launch's constants, so that the plan is not for code that can't run. Returns the
/// facts of the loads that are left.
std::vector<LoadFacts> bind_constants(Kernel& kernel, const Specialization& facts) {
    std::map<Value, LoadFacts> of_load;
    for (Value i = 0; const Instruction& in : kernel.code) {
        if (in.op == Op::matrix_load) {
            const bool is_known = of_load.size() < max_known_loads && knows_launch(facts) &&
                                  kernel.is_bound(in.root, Binding::span);
            LoadFacts known = is_known ? facts.loads.at(of_load.size()) : LoadFacts{};
            known.is_aligned &= is_known && facts.arguments[kernel.roots[in.root].index].aligned;
            // The copy engine would not be sure to see what the kernel itself has written.
            known.fits_tensor_map &=
                is_known && !kernel.parameter_of(in.root)->written && !may_alias(facts);
            of_load.emplace(i, known);
        }
        ++i;
    }
    std::vector<LoadFacts> left;
    rewrite(kernel, [&](Builder& b, const Instruction& in, Value original) {
        if (in.op == Op::matrix_load) {
            left.push_back(of_load.at(original));
        }
        if (in.op == Op::load && kernel.is_bound(in.root, Binding::constant) &&
            knows_launch(facts)) {
            const std::string& bytes = facts.arguments[kernel.roots[in.root].index].constant;
            if (const std::optional<Value> known = read_constant(b, in, bytes)) {
                return *known;
            }
        }
        return b.emit(in);
    });
    remove_dead_code(kernel);
    return left;
}

}  // namespace

unsigned threads_for_matrices(const Kernel& kernel, const MatrixTarget& target,
                              unsigned max_threads) {
    return choose_layout(kernel, target, max_threads).layout.threads();
}

void lower_matrices(DeviceProgram& program, const Specialization& facts, unsigned subgroup_size) {
    Kernel source = program.kernel;
    const TileLayout tile = choose_layout(source, facts.matrices, facts.tile[0]);
    const std::vector<LoadFacts> loads = bind_constants(source, facts);
    MatrixTarget target = program.matrices = facts.matrices;
    target.tile_memory = spare_memory(source, facts);
    const MatrixPlan plan(source, tile, target, loads, subgroup_size, has_guards(source, facts));
    program.resident_tiles = plan.wants_two_tiles ? 2 : 0;

    program.kernel = source;
    program.kernel.code.clear();
    Builder builder(program.kernel);
    MatrixLowering lowering(source, builder, plan, program, facts);
    replay(builder, source.code, [&](Builder&, const Instruction& in, Value original) {
        return lowering.lower(in, original);
    });
    lowering.finish();
    remove_dead_code(program.kernel);
}

}  // namespace weft::detail::ir
