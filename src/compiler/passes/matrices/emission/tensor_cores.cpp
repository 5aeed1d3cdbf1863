// Products by `mma` and `wgmma`. See NVIDIA's "Parallel Thread Execution ISA", on their fragments,
// on `ldmatrix`, and on "Matrix Descriptor Format".
#include <vector>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/common/bytes.hpp"
#include "compiler/passes/matrices/emission/matrix_units.hpp"

namespace weft::detail::ir {
namespace {

/// What one instruction takes along the inner dimension.
constexpr unsigned step_bytes = 32;

Value pack(Builder& b, const std::array<Value, 4>& words) {
    return b.emit({.op = Op::pack,
                   .type = words[2] == no_value ? Type::u32x2 : Type::u32x4,
                   .operands = words});
}

Value lane_bits(Builder& b, unsigned first, unsigned count) {
    const Value shifted = b.op_with(Op::lshr, b.builtin(Builtin::local_index), first);
    return b.op_with(Op::bit_and, shifted, low_bits(count));
}

/// Factor `axis` of a product, as this thread's subgroup reads it.
class FactorReader {
public:
    FactorReader(const FragmentBuilder& f, const StagedFactor& factor, unsigned axis)
        : f_(f), b_(f.b), factor_(factor), axis_(axis), size_(factor.element_bytes()) {}

    /// 16 lines by one step, as `mma` takes them. `block` counts the subgroup's own blocks along
    /// the sums, and `k` is the first inner index.
    Value block(unsigned block, unsigned k) const {
        if (size_ == 2 || !factor_.has_inner_rows(axis_)) {
            // Each eight lanes give the addresses of one quarter.
            Place place{b_.op_with(Op::mul, lane_bits(b_, 3 + axis_, 1), 8),
                        b_.op_with(Op::mul, lane_bits(b_, 4 - axis_, 1), wide_bytes / size_)};
            Value& row = place.at(factor_.has_inner_rows(axis_) ? 1 : 0);
            row = b_.op(Op::add, row, lane_bits(b_, 0, 3));
            return b_.emit({.op = Op::load_fragments,
                            .type = Type::u32x4,
                            .root = factor_.root,
                            .operands = operands_of(offset_of(place, block, k)),
                            .immediate = factor_.has_inner_rows(axis_) ? 1U : 0U});
        }
        std::array<Value, 4> words{};
        for (unsigned i = 0; i < 4; ++i) {
            const unsigned outer = 8 * (i >> axis_ & 1);
            const unsigned inner = wide_bytes / size_ * (i >> (1 - axis_) & 1);
            words.at(i) = run(block, outer, k, inner, 4 / size_, 4 / size_);
        }
        return pack(b_, words);
    }

    /// `count` neighbours along the inner dimension. Each four lanes have one line of eight, from
    /// `outer` on, and start `spacing` apart in it, from `inner` on.
    Value run(unsigned block, unsigned outer, unsigned k, unsigned inner, unsigned spacing,
              unsigned count) const {
        const Value line = b_.op_with(Op::add, lane_bits(b_, 2, 3), outer);
        const Value first = b_.op_with(Op::mul, lane_bits(b_, 0, 2), spacing);
        const auto read = [&](Type type, unsigned bytes, unsigned element) {
            const Value offset =
                offset_of({line, b_.op_with(Op::add, first, inner + element)}, block, k);
            return b_.load(type, bytes, {factor_.root, b_.resize(offset, Type::u64), bytes});
        };
        if (!factor_.has_inner_rows(axis_)) {
            return read(words_for(count * size_), count * size_, 0);
        }
        std::vector<std::pair<Value, unsigned>> parts;
        parts.reserve(count);
        for (unsigned i = 0; i < count; ++i) {
            parts.emplace_back(read(integer_for(size_), size_, i), size_);
        }
        return join_bytes(b_, parts);
    }

private:
    /// `place` has an outer and an inner index, within that block and from `k` on.
    Value offset_of(Place place, unsigned block, unsigned k) const {
        place[0] = b_.op(Op::add, place[0], f_.axis(axis_).group_start(b_));
        std::array further{block * f_.axis(axis_).period(), k};
        if (factor_.has_inner_rows(axis_)) {
            std::swap(place[0], place[1]);
            std::swap(further[0], further[1]);
        }
        return factor_.offset_of(b_, place, further);
    }

    const FragmentBuilder& f_;
    Builder& b_;
    const StagedFactor& factor_;
    unsigned axis_;
    unsigned size_;
};

Value first_factor(const FragmentBuilder& f, const Factor& factor, unsigned block, unsigned k) {
    if (const auto* staged = std::get_if<StagedFactor>(&factor)) {
        return FactorReader(f, *staged, 0).block(block, k);
    }
    std::array<Value, 4> words{};
    for (unsigned i = 0; i < 4; ++i) {
        words.at(i) = f.get_run(std::get<Fragment>(factor),
                                {f.b.u32(2 * block + i % 2), f.b.u32(k / 4 + i / 2 * 2)}, 2);
    }
    return pack(f.b, words);
}

/// The form for the sums that start at a block of 16 rows, and at a group of 8 columns.
MmaForm form_at(const FragmentBuilder& f, const UnitProduct& product, unsigned block,
                unsigned group) {
    const unsigned row_slots = f.slots(product.sums.type, 1);
    return {static_cast<std::uint16_t>(row_slots),
            static_cast<std::uint16_t>(2 * block * row_slots + 2 * group),
            product.b.stored.element};
}

void emit_mma(const FragmentBuilder& f, const UnitProduct& product, unsigned block, unsigned group,
              Value a, Value b) {
    f.b.emit({.op = Op::mma,
              .root = product.sums.root,
              .operands = operands_of(a, b),
              .immediate = std::bit_cast<std::uint64_t>(form_at(f, product, block, group))});
}

Value half_of(Builder& b, Value vector, unsigned which) {
    return pack(b, operands_of(take_bytes(b, vector, 8 * which, 4),
                               take_bytes(b, vector, 8 * which + 4, 4)));
}

/// An instruction takes one inner index from each of four lanes. Any four will do, if both factors
/// agree, so a lane has four neighbours of every 16, and reads them in pairs.
void multiply_doubles(const FragmentBuilder& f, const UnitProduct& product) {
    Builder& b = f.b;
    const FactorReader left(f, std::get<StagedFactor>(product.a), 0);
    const FactorReader right(f, product.b, 1);
    for (unsigned pair = 0; pair < product.depth / 8; ++pair) {
        const auto read = [&](const FactorReader& factor, unsigned group) {
            return factor.run(group / 2, group % 2 * 8, pair / 2 * 16, pair % 2 * 2, 4, 2);
        };
        std::vector<Value> columns(f.slots(product.sums.type, 1) / 2);
        std::ranges::generate(columns, [&, group = 0U]() mutable { return read(right, group++); });
        for (unsigned block = 0; block < f.slots(product.sums.type, 0) / 2; ++block) {
            const std::array rows{read(left, 2 * block), read(left, 2 * block + 1)};
            for (unsigned n = 0; n < 2; ++n) {
                const Value a = join_bytes(b, {{take_bytes(b, rows[0], 8 * n, 8), 8},
                                               {take_bytes(b, rows[1], 8 * n, 8), 8}});
                for (unsigned group = 0; group < columns.size(); ++group) {
                    emit_mma(f, product, block, group, a, half_of(b, columns[group], n));
                }
            }
        }
    }
}

/// How `wgmma` finds a part of factor `axis`: from `outer` on along that axis of the sums, and from
/// the inner index `k`. Both are multiples of a step, and where `outer` counts columns, of a
/// panel's.
Value describe(Builder& b, const StagedFactor& factor, unsigned axis, Value outer, unsigned k) {
    const unsigned pitch = factor.pitch();
    const unsigned panel = factor.panel_width();
    const bool has_inner_rows = factor.has_inner_rows(axis);
    const unsigned outer_bytes = has_inner_rows ? factor.panel_bytes() / panel : pitch;
    const unsigned k_bytes =
        has_inner_rows ? k * pitch
                       : k / panel * factor.panel_bytes() + k % panel * factor.element_bytes();
    Value start = b.emit({.op = Op::shared_address, .type = Type::u32, .root = factor.root});
    start =
        b.op(Op::add, b.op(Op::add, start, factor.start), b.op_with(Op::mul, outer, outer_bytes));
    // The fields count 16 bytes. They are the start, the step to the next panel, that to the next
    // eight rows, and the swizzle, which is 1 for the widest.
    const Value place = b.op_with(Op::lshr, b.op_with(Op::bit_and, start, low_bits(18)), 4);
    const Value low = b.op_with(Op::add, place, k_bytes / 16 + (factor.panel_bytes() / 16 << 16));
    const unsigned swizzle = 8 - std::countr_zero(pitch);
    return join_halves(b, low, b.u32(8 * pitch / 16 | swizzle << 30));
}

}  // namespace

void pin_sums(const FragmentBuilder& f, const Fragment& sums) {
    f.b.emit({.op = Op::pin_sums,
              .root = sums.root,
              .immediate = sums.type.element == MatrixElement::i32 ? 1U : 0U});
}

void multiply_by_mma(const FragmentBuilder& f, const UnitProduct& product) {
    if (product.b.stored.element == MatrixElement::f64) {
        multiply_doubles(f, product);
        return;
    }
    for (unsigned k = 0; k < product.depth; k += step_bytes / product.b.element_bytes()) {
        std::vector<Value> firsts(f.slots(product.sums.type, 0) / 2);
        std::ranges::generate(
            firsts, [&, block = 0U]() mutable { return first_factor(f, product.a, block++, k); });
        for (unsigned column = 0; column < f.slots(product.sums.type, 1) / 4; ++column) {
            const Value second = FactorReader(f, product.b, 1).block(column, k);
            for (unsigned n = 0; n < 2 * firsts.size(); ++n) {
                emit_mma(f, product, n / 2, 2 * column + n % 2, firsts[n / 2],
                         half_of(f.b, second, n % 2));
            }
        }
    }
}

void start_wgmma(const FragmentBuilder& f, const UnitProduct& product, bool overwrites) {
    Builder& b = f.b;
    const auto* const staged_a = std::get_if<StagedFactor>(&product.a);
    const Value first_row = b.op_with(Op::mul, b.op_with(Op::udiv, f.subgroup, 4), 64);
    std::vector<Instruction> instructions;
    for (unsigned k = 0; k < product.depth; k += step_bytes / product.b.element_bytes()) {
        const Value second = describe(b, product.b, 1, b.u32(0), k);
        for (unsigned block = 0; block < f.slots(product.sums.type, 0) / 2; ++block) {
            const Value row =
                b.op_with(Op::add, first_row, std::uint64_t{block} * f.axis(0).period());
            const Value first = staged_a != nullptr ? describe(b, *staged_a, 0, row, k)
                                                    : first_factor(f, product.a, block, k);
            MmaForm form = form_at(f, product, block, 0);
            form.has_inner_rows = {staged_a != nullptr && staged_a->has_inner_rows(0),
                                   product.b.has_inner_rows(1)};
            form.overwrites = overwrites && k == 0 ? 1 : 0;
            instructions.push_back({.op = Op::wgmma,
                                    .root = product.sums.root,
                                    .operands = operands_of(first, second),
                                    .immediate = std::bit_cast<std::uint64_t>(form)});
        }
    }
    b.emit({.op = Op::begin_wgmma});
    for (const Instruction& instruction : instructions) {
        b.emit(instruction);
    }
    b.emit({.op = Op::commit_wgmma});
}

void wait_for_wgmma(const FragmentBuilder& f, unsigned pending, std::span<const Fragment> ended) {
    f.b.emit({.op = Op::wait_wgmma, .immediate = pending});
    for (const Fragment& sums : ended) {
        pin_sums(f, sums);
    }
}

}  // namespace weft::detail::ir
