#include "compiler/passes/matrices/staging.hpp"

namespace weft::detail::ir {
namespace {

constexpr unsigned chunk_elements = wide_bytes / 2;

/// Deals out a matrix's chunks of 16 bytes. It calls `body` with the start of each of this
/// thread's, as a place that many of them share, and a number of further rows.
void for_chunks(const FragmentBuilder& f, const MatrixAttributes& type,
                const std::function<void(const Place&, unsigned)>& body) {
    Builder& b = f.b;
    const unsigned threads = f.plan.layout.threads();
    const unsigned per_row = type.columns / chunk_elements;
    const unsigned count = type.rows * per_row;
    const Value self = b.builtin(Builtin::local_index);
    for (unsigned first = 0; first < count; first += threads) {
        // The swizzle repeats every eight rows.
        const unsigned further = first / (8 * per_row) * 8;
        const auto visit = [&] {
            const Value n = b.op_with(Op::add, self, first - further * per_row);
            const Value row = b.op_with(Op::udiv, n, per_row);
            body({row, b.op_with(Op::mul, b.op_with(Op::urem, n, per_row), chunk_elements)},
                 further);
        };
        first + threads <= count ? visit() : b.when(b.op_with(Op::ult, self, count - first), visit);
    }
}

/// Copies a chunk of a view whose rows are not dense or not aligned.
void gather_chunk(Builder& b, const ViewWindow& from, const StagedFactor& to, const Place& start) {
    std::array<Value, chunk_elements> elements{};
    for (unsigned i = 0; i < chunk_elements; ++i) {
        elements.at(i) = from.read({start[0], b.op_with(Op::add, start[1], i)});
    }
    const Address chunk = to.address_of(b, start, 4);
    for (unsigned i = 0; i < chunk_elements; i += 2) {
        const Value pair =
            b.op(Op::bit_or, elements.at(i), b.op_with(Op::shl, elements.at(i + 1), 16));
        b.store(4, {chunk.root, b.op_with(Op::add, chunk.offset, std::uint64_t{2} * i), 4}, pair);
    }
}

}  // namespace

Value StagedFactor::offset_of(Builder& b, const Place& position) const {
    const Value byte = b.op_with(Op::mul, position[1], 2);
    const Value row = b.op_with(Op::mul, position[0], pitch());
    const Value line = b.op_with(Op::urem, b.op_with(Op::udiv, row, 128), pitch() / wide_bytes);
    const Value in_row = b.op_with(Op::urem, byte, pitch());
    const Value swizzled = b.op(Op::bit_xor, in_row, b.op_with(Op::mul, line, wide_bytes));
    const Value panel = b.op_with(Op::mul, b.op_with(Op::udiv, byte, pitch()), panel_bytes());
    return b.op(Op::add, start, b.op(Op::add, b.op(Op::add, row, panel), swizzled));
}

Address StagedFactor::address_of(Builder& b, const Place& position, unsigned alignment) const {
    return {root, b.resize(offset_of(b, position), Type::u64), alignment};
}

void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to) {
    Builder& b = f.b;
    const auto copy_chunks = [&](bool is_whole) {
        const Value buffer = b.emit({.op = Op::address, .type = Type::u64, .root = from.root});
        for_chunks(f, from.type, [&](const Place& place, unsigned further) {
            Value bytes = b.u32(wide_bytes);
            if (!is_whole) {
                const Value left =
                    b.op_with(Op::umin, from.lines_from(1, place[1]), chunk_elements);
                const Value has_row = from.has_line(0, b.op_with(Op::add, place[0], further));
                bytes = b.op_with(Op::mul, b.resize(left, Type::u32), 2);
                bytes = b.select(has_row, bytes, b.u32(0));
            }
            Value source = b.op(Op::add, buffer, from.offset_of(place, true));
            source = b.op(Op::add, source, b.op_with(Op::mul, from.pitch(), further));
            const Value target =
                b.op_with(Op::add, to.offset_of(b, place), std::uint64_t{further} * to.pitch());
            b.emit({.op = Op::copy_async,
                    .root = to.root,
                    .operands = operands_of(target, source, bytes)});
        });
    };
    // A thread has all the loads of a chunk on their way at once.
    const auto copy_elements = [&] {
        const unsigned per_row = from.type.columns / chunk_elements;
        const unsigned count = from.type.rows * per_row;
        f.count_to(round_up(count, f.plan.layout.threads()), f.plan.layout.threads(), Unroll::never,
                   [&](Value first) {
                       const Value n = b.op(Op::add, first, b.builtin(Builtin::local_index));
                       b.when(b.op_with(Op::ult, n, count), [&] {
                           const Value row = b.op_with(Op::udiv, n, per_row);
                           gather_chunk(b, from, to,
                                        {row, b.op_with(Op::mul, b.op_with(Op::urem, n, per_row),
                                                        chunk_elements)});
                       });
                   });
    };
    b.branch(
        from.has_dense_rows(wide_bytes),
        [&] { b.branch(from.is_whole(), [&] { copy_chunks(true); }, [&] { copy_chunks(false); }); },
        copy_elements);
}

void publish_factors(const FragmentBuilder& f) {
    if (f.plan.uses_wgmma) {
        f.b.emit({.op = Op::fence_copies});
    }
    f.barrier();
}

}  // namespace weft::detail::ir
