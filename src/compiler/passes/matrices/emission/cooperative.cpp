// Products by Vulkan's cooperative matrices. The sums stay in the threads' slots, and are moved in
// and out element by element. That costs nothing, since the slots are laid out as the driver's own
// registers are.
#include <utility>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/matrices/emission/matrix_units.hpp"

namespace weft::detail::ir {
namespace {

using Slot = CooperativeShape::Slot;

CooperativeForm form_of(const CooperativeShape& shape, MatrixUse use, unsigned number) {
    return {.number = static_cast<std::uint16_t>(number), .element = shape.element, .use = use};
}

Value emit(Builder& b, Op op, CooperativeForm form, Value operand = no_value) {
    return b.emit({.op = op,
                   .type = op == Op::cooperative_get ? Type::u32 : Type::none,
                   .operands = operands_of(operand),
                   .immediate = std::bit_cast<std::uint64_t>(form)});
}

/// Visits the elements of a register, whose slots start at `first`.
void for_elements(Builder& b, CooperativeForm form, std::span<const Slot> slots, Slot first,
                  const std::function<void(CooperativeForm, const Place&)>& visit) {
    for (const auto& [row, column] : slots) {
        visit(form, {b.u32(first[0] + row), b.u32(first[1] + column)});
        ++form.index;
    }
}

/// Fills a register with a subgroup's block of rows of a first factor, from the inner index `k` on.
void set_first(const FragmentBuilder& f, Fragment from, unsigned number, unsigned row, unsigned k) {
    const CooperativeShape& shape = *f.plan.target.shape_for(from.type.element);
    CooperativeForm form = form_of(shape, MatrixUse::first, number);
    form.rounds = std::exchange(from.is_unrounded, false) ? 1 : 0;
    for_elements(f.b, form, shape.first_slots, {row * f.axis(0).block, k / f.axis(1).lanes},
                 [&](CooperativeForm element, const Place& slot) {
                     emit(f.b, Op::cooperative_set, element, f.get(from, slot));
                 });
}

/// `block` counts the subgroup's own blocks along the factor's axis of the sums.
void load(const FragmentBuilder& f, const StagedFactor& factor, CooperativeForm form,
          unsigned block, unsigned k) {
    Builder& b = f.b;
    const unsigned axis = form.use == MatrixUse::first ? 0 : 1;
    const unsigned word = f.plan.target.cooperative_word();
    Place place{f.axis(axis).group_start(b), b.u32(0)};
    std::array further{block * f.axis(axis).period(), k};
    if (factor.has_inner_rows(axis)) {
        std::swap(place[0], place[1]);
        std::swap(further[0], further[1]);
    }
    const Value start = b.op_with(Op::udiv, factor.offset_of(b, place), word);
    const unsigned distance = further[0] * factor.pitch() + further[1] * factor.element_bytes();
    form.is_column_major = factor.is_transposed ? 1 : 0;
    form.word_bytes = static_cast<std::uint8_t>(word);
    b.emit({.op = Op::cooperative_load,
            .root = factor.root,
            .operands = operands_of(b.op_with(Op::add, start, distance / word),
                                    b.u32(factor.pitch() / word)),
            .immediate = std::bit_cast<std::uint64_t>(form)});
}

unsigned blocks_of(const FragmentBuilder& f, const MatrixAttributes& type, unsigned axis) {
    return f.slots(type, axis) / f.axis(axis).block;
}

}  // namespace

// Set element by element, NVIDIA's would stay unpacked, in twice the registers.
unsigned keep_first_factor(FragmentBuilder& f, const Fragment& factor, unsigned& next) {
    const unsigned first = next;
    const CooperativeShape& shape = *f.plan.target.shape_for(factor.type.element);
    const FactorShape part = f.plan.shape_for_keeping(factor.type);
    const StagedFactor staged{part, f.factor_memory(part.bytes()), f.b.u32(0)};
    for (unsigned start = 0; start < factor.type.columns; start += part.stored.columns) {
        f.barrier();
        write_factor(f, factor, staged, start);
        f.barrier();
        for (unsigned k = 0; k < part.stored.columns; k += shape.depth) {
            for (unsigned row = 0; row < blocks_of(f, factor.type, 0); ++row) {
                load(f, staged, form_of(shape, MatrixUse::first, next++), row, k);
            }
        }
    }
    return first;
}

void multiply_cooperatively(const FragmentBuilder& f, const UnitProduct& product) {
    const std::optional<unsigned> kept = product.kept;
    const CooperativeShape& shape = *f.plan.target.shape_for(product.b.stored.element);
    const unsigned rows = blocks_of(f, product.sums.type, 0);
    const unsigned columns = blocks_of(f, product.sums.type, 1);
    const auto for_sums = [&](const std::function<void(CooperativeForm, const Place&)>& visit) {
        for (unsigned n = 0; n < rows * columns; ++n) {
            for_elements(f.b, form_of(shape, MatrixUse::sums, n), shape.sum_slots,
                         {n / columns * f.axis(0).block, n % columns * f.axis(1).block}, visit);
        }
    };
    for_sums([&](CooperativeForm form, const Place& slot) {
        emit(f.b, Op::cooperative_set, form, f.get(product.sums, slot));
    });
    for (unsigned k = 0; k < product.depth; k += shape.depth) {
        for (unsigned row = 0; !kept && row < rows; ++row) {
            if (const auto* staged = std::get_if<StagedFactor>(&product.a)) {
                load(f, *staged, form_of(shape, MatrixUse::first, row), row, k);
            } else {
                set_first(f, std::get<Fragment>(product.a), row, row, k);
            }
        }
        const unsigned firsts = kept ? *kept + k / shape.depth * rows : 0;
        for (unsigned column = 0; column < columns; ++column) {
            load(f, product.b, form_of(shape, MatrixUse::second, 0), column, k);
            for (unsigned row = 0; row < rows; ++row) {
                emit(f.b, Op::cooperative_multiply,
                     form_of(shape, MatrixUse::sums, row * columns + column),
                     f.b.u32(firsts + row));
            }
        }
    }
    for_sums([&](CooperativeForm form, const Place& slot) {
        f.set(product.sums, slot, emit(f.b, Op::cooperative_get, form));
    });
}

}  // namespace weft::detail::ir
