// Maps the launch's space onto the hardware's grid of one-dimensional tiles. It computes each
// thread's position, skips the threads past the space's edge, and applies thread coarsening where
// common/coarsening.hpp plans it.

#include <map>
#include <utility>

#include "compiler/passes/common/coarsening.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

class ThreadMapper {
public:
    ThreadMapper(Kernel& kernel, const Specialization& facts, Coarsening plan)
        : body_(std::exchange(kernel.code, {})),
          b_(kernel),
          facts_(&facts),
          plan_(std::move(plan)),
          coordinate_(facts.large ? Type::u64 : Type::u32) {}

    void run(const Workarounds& faults) {
        const Value inside = locate(faults);
        if (std::ranges::count(body_, Op::function, &Instruction::op) != 0) {
            // PoCL inlines any function that asks where it runs, so the kernel asks for them all.
            b_.builtin(Builtin::opaque_zero);
        }
        if (b_.kernel().cooperative) {
            run_one(position_[0]);
        } else if (plan_.elements == 1) {
            b_.when(inside, [&] { run_one(position_[0]); });
        } else if (facts_->even_rows) {
            b_.when(inside, [&] { run_coarsened(); });
        } else {
            const Value last = b_.op_with(Op::add, position_[0], plan_.elements - 1);
            b_.branch(
                b_.op(Op::ult, last, extent_[0]), [&] { run_coarsened(); },
                [&] { run_remainder(); });
        }
    }

private:
    /// Finds the thread's first element, and returns whether that is inside the space.
    Value locate(const Workarounds& faults) {
        const auto& tile = facts_->tile;
        const std::uint32_t tile_size = tile[0] * tile[1] * tile[2];
        // The minimum changes nothing, but tells the builder and the driver how small it is.
        local_index_ = b_.op_with(Op::umin, b_.builtin(Builtin::local_index), tile_size - 1);
        if (faults.splits_row_loads && b_.kernel().cooperative && tile_size > tile[0]) {
            // The same index, rebuilt from a row that the driver can't trace back to it.
            const Value zero = b_.builtin(Builtin::opaque_zero);
            const Value row = b_.op(Op::add, b_.op_with(Op::udiv, local_index_, tile[0]), zero);
            const Value start =
                b_.op_with(Op::mul, b_.op_with(Op::umin, row, tile_size / tile[0] - 1), tile[0]);
            local_index_ = b_.op(Op::add, start, b_.op_with(Op::urem, local_index_, tile[0]));
        }
        Value rest = local_index_;
        Value inside = b_.boolean(true);
        for (unsigned axis = 0; axis < 3; ++axis) {
            if (axis >= facts_->rank) {
                extent_[axis] = b_.constant(coordinate_, 1);
                tile_position_[axis] = position_[axis] = b_.constant(coordinate_, 0);
                continue;
            }
            extent_[axis] = b_.resize(b_.builtin(Builtin::extent, axis), coordinate_);
            Value tiles = b_.resize(b_.builtin(Builtin::hardware_tile, axis), coordinate_);
            if (facts_->split) {
                const Value first = b_.resize(b_.builtin(Builtin::first_tile, axis), coordinate_);
                tiles = b_.op(Op::add, tiles, first);
            }
            tile_position_[axis] = tiles;
            const Value local = b_.resize(b_.op_with(Op::urem, rest, tile[axis]), coordinate_);
            rest = b_.op_with(Op::udiv, rest, tile[axis]);
            const Value thread = b_.op(Op::add, b_.op_with(Op::mul, tiles, tile[axis]), local);
            position_[axis] = b_.op_with(Op::mul, thread, axis == 0 ? plan_.elements : 1);
            inside = b_.op(Op::bit_and, inside, b_.op(Op::ult, position_[axis], extent_[axis]));
        }
        return inside;
    }

    Value index_at(Value x) {
        const Value row = b_.op(Op::add, b_.op(Op::mul, position_[2], extent_[1]), position_[1]);
        return b_.op(Op::add, b_.op(Op::mul, row, extent_[0]), x);
    }

    Value builtin(const Instruction& in, Value x) {
        const std::size_t axis = in.immediate;
        switch (in.mode_as<Builtin>()) {
        case Builtin::extent: return extent_.at(axis);
        case Builtin::position: return axis == 0 ? x : position_.at(axis);
        case Builtin::index: return index_at(x);
        case Builtin::tile_position: return tile_position_.at(axis);
        case Builtin::local_index: return local_index_;
        default: return b_.emit(in);
        }
    }

    /// Where the `step`th element after that at `first` starts in its buffer.
    Value element_start(std::uint32_t root, Value first, unsigned step) {
        const std::uint64_t size = b_.kernel().parameter_of(root)->size;
        Value start = no_value;
        if (first == position_[0] && plan_.elements > 1) {
            // Written as a multiple of the group's size, so that `merge_accesses` can prove that it
            // is aligned.
            const Value group = b_.op_with(Op::udiv, index_at(first), plan_.elements);
            start = b_.op_with(Op::mul, b_.resize(group, Type::u64), size * plan_.elements);
        } else {
            start = b_.op_with(Op::mul, b_.resize(index_at(first), Type::u64), size);
        }
        return b_.op_with(Op::add, start, size * step);
    }

    /// One instruction of the body, for the `step`th element after that at `first`.
    Value place(Instruction in, Value first, unsigned step) {
        if (in.op == Op::builtin) {
            return b_.resize(builtin(in, b_.op_with(Op::add, first, step)), in.type);
        }
        if (!has_root(in.op) || in.op == Op::count ||
            !b_.kernel().is_bound(in.root, Binding::element)) {
            return b_.emit(in);
        }
        const Value start = element_start(in.root, first, step);
        if (in.op == Op::address) {
            return b_.op(Op::add, b_.emit(in), start);
        }
        in.operands[0] = b_.op(Op::add, start, in.operands[0]);
        return b_.emit(in);
    }

    void run_one(Value x) {
        replay(b_, body_, [&](Builder&, const Instruction& in, Value) { return place(in, x, 0); });
    }

    void run_remainder() {
        const Variable next = b_.variable_from(position_[0]);
        const auto step = [&] {
            const Value x = b_.get(next);
            b_.break_if(b_.invert(b_.op(Op::ult, x, extent_[0])));
            run_one(x);
            b_.set(next, b_.op_with(Op::add, x, 1));
        };
        b_.loop(step, Unroll::never);
    }

    /// Visits each slice of each of the thread's elements, with the variable that holds it.
    void for_each_slice(
        const std::function<void(const ElementSlice&, const Address&, Variable)>& visit) {
        for (unsigned step = 0; step < plan_.elements; ++step) {
            for (std::size_t i = 0; const ElementSlice& slice : plan_.slices) {
                const Value start = element_start(slice.root, position_[0], step);
                const Value offset = b_.op_with(Op::add, start, slice.offset);
                visit(slice, {slice.root, offset, slice.alignment}, held_[step][i++]);
            }
        }
    }

    Value access_held(const Instruction& in, Value original, unsigned step) {
        const std::uint64_t offset = body_[body_[original].operands[0]].immediate;
        const auto slice = std::ranges::find_if(plan_.slices, [&](const ElementSlice& candidate) {
            return candidate.root == in.root && candidate.offset == offset;
        });
        const Variable held = held_[step][slice - plan_.slices.begin()];
        if (in.op == Op::load) {
            return b_.reinterpret(b_.get(held), in.type);
        }
        const Value bits = b_.reinterpret(in.operands[1], integer_for(in.bytes));
        b_.set(held, b_.op_with(Op::bit_and, bits, low_bits(8U * in.bytes)));
        return slice->always_written ? no_value : place(in, position_[0], step);
    }

    /// If reports wait for the last element, each element needs variables of its own.
    Value place_for(Instruction in, unsigned step) {
        if ((in.op == Op::get || in.op == Op::set) && step > 0 && plan_.report < body_.size()) {
            const auto [copy, is_new] = copies_.try_emplace({in.immediate, step});
            if (is_new) {
                copy->second = b_.variable(b_.kernel().variables[in.immediate]);
            }
            in.immediate = copy->second;
        }
        return place(in, position_[0], step);
    }

    /// Runs the body for each element on copies in variables, so that all loads come first and all
    /// stores last, side by side, where `merge_accesses` finds them.
    void run_coarsened() {
        held_.resize(plan_.elements);
        for (std::vector<Variable>& variables : held_) {
            for (const ElementSlice& slice : plan_.slices) {
                variables.push_back(b_.variable(integer_for(slice.bytes)));
            }
        }
        for_each_slice([&](const ElementSlice& slice, const Address& address, Variable held) {
            if (slice.read) {
                b_.set(held, b_.load(integer_for(slice.bytes), slice.bytes, address));
            }
        });
        std::vector<std::vector<Value>> values(plan_.elements, std::vector(plan_.report, no_value));
        for (unsigned step = 0; step < plan_.elements; ++step) {
            replay(b_, std::span(body_).first(plan_.report),
                   [&](Builder&, const Instruction& in, Value original) {
                       const bool held =
                           is_access(in.op) && b_.kernel().is_bound(in.root, Binding::element);
                       return values[step][original] =
                                  held ? access_held(in, original, step) : place_for(in, step);
                   });
        }
        for_each_slice([&](const ElementSlice& slice, const Address& address, Variable held) {
            if (slice.always_written) {
                b_.store(slice.bytes, address, b_.get(held));
            }
        });
        for (unsigned step = 0; step < plan_.elements && plan_.report < body_.size(); ++step) {
            replay(b_, body_, [&](Builder&, const Instruction& in, Value original) {
                return original < plan_.report ? values[step][original] : place_for(in, step);
            });
        }
    }

    std::vector<Instruction> body_;
    Builder b_;
    const Specialization* facts_;
    Coarsening plan_;
    Type coordinate_;
    std::array<Value, 3> extent_{};
    std::array<Value, 3> position_{};
    std::array<Value, 3> tile_position_{};
    Value local_index_ = no_value;
    /// The variables that hold the thread's elements, indexed by element and then by slice.
    std::vector<std::vector<Variable>> held_;
    /// For each of the body's variables and each element, its copy.
    std::map<std::pair<std::uint64_t, unsigned>, Variable> copies_;
};

}  // namespace

void place_threads(DeviceProgram& program, const Specialization& facts, const Target& target) {
    Kernel& kernel = program.kernel;
    Coarsening plan = plan_coarsening(kernel, facts);
    program.elements_per_thread = plan.elements;
    ThreadMapper(kernel, facts, std::move(plan)).run(target.workarounds);
    for (std::uint32_t root = 0; root < kernel.roots.size(); ++root) {
        const Parameter* parameter = kernel.parameter_of(root);
        if (parameter != nullptr && parameter->is_buffer()) {
            Root& whole = kernel.roots[root];
            whole.size = 0;
            whole.alignment = facts.arguments[whole.index].aligned ? wide_bytes : whole.alignment;
            kernel.parameters[whole.index].binding = Binding::span;
        }
    }
}

}  // namespace weft::detail::ir
