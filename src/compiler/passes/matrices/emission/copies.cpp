#include "compiler/passes/matrices/emission/copies.hpp"

#include <weft/detail/arithmetic.hpp>

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {
namespace {

/// Where one of a thread's chunks starts: at a place that many of them share, and then a multiple
/// of eight rows further, which leaves a swizzle as it is.
struct Chunk {
    Place position(Builder& b, unsigned element = 0) const {
        return {b.op(Op::add, place[0], further), b.op_with(Op::add, place[1], element)};
    }

    Value offset_in(Builder& b, const ViewWindow& window, unsigned element, bool dense) const {
        return window.offset_of({place[0], b.op_with(Op::add, place[1], element)}, dense, further);
    }

    Value offset_in(Builder& b, const StagedFactor& factor, unsigned element) const {
        const Value start = factor.offset_of(b, {place[0], b.op_with(Op::add, place[1], element)});
        const unsigned step = factor.is_flipped ? factor.element_bytes() : factor.pitch();
        return b.op(Op::add, start, b.op_with(Op::mul, further, step));
    }

    /// How many chunks the thread has had before.
    Value pass;
    Place place;
    Value further;
};

unsigned passes_over(const FragmentBuilder& f, const MatrixAttributes& type, unsigned width) {
    return divide_up(type.rows * type.columns / width, f.plan.layout.threads());
}

/// Deals out a matrix in chunks of `width` elements, and visits this thread's.
void for_chunks(const FragmentBuilder& f, const MatrixAttributes& type, unsigned width,
                const std::function<void(const Chunk&)>& visit) {
    Builder& b = f.b;
    const unsigned threads = f.plan.layout.threads();
    const unsigned per_row = type.columns / width;
    const unsigned count = type.rows * per_row;
    f.count_slots(passes_over(f, type, width), 1, [&](Value pass) {
        const Value self = b.builtin(Builtin::local_index);
        const Value first = b.op_with(Op::mul, pass, threads);
        const Value eights = b.op_with(Op::udiv, first, std::uint64_t{8} * per_row);
        const Value n = b.op(Op::add, self, b.op_with(Op::urem, first, std::uint64_t{8} * per_row));
        const Value row = b.op_with(Op::udiv, n, per_row);
        const Value column = b.op_with(Op::mul, b.op_with(Op::urem, n, per_row), width);
        const Chunk chunk{pass, {row, column}, b.op_with(Op::mul, eights, 8)};
        if (count % threads == 0) {
            visit(chunk);
        } else {
            b.when(b.op_with(Op::ult, b.op(Op::add, first, self), count), [&] { visit(chunk); });
        }
    });
}

}  // namespace

void start_copy(const FragmentBuilder& f, const ViewWindow& from, const StagedFactor& to) {
    Builder& b = f.b;
    const unsigned size = size_of(from.type.element);
    const auto copy_chunks = [&](bool is_whole) {
        const Value buffer = b.emit({.op = Op::address, .type = Type::u64, .root = from.root});
        for_chunks(f, from.type, wide_bytes / size, [&](const Chunk& chunk) {
            Value bytes = b.u32(wide_bytes);
            if (!is_whole) {
                const Place position = chunk.position(b);
                const Value left =
                    b.op_with(Op::umin, from.lines_from(1, position[1]), wide_bytes / size);
                const Value has_row = from.has_line(0, position[0]);
                bytes = b.op_with(Op::mul, b.resize(left, Type::u32), size);
                bytes = b.select(has_row, bytes, b.u32(0));
            }
            const Value source = b.op(Op::add, buffer, chunk.offset_in(b, from, 0, true));
            b.emit({.op = Op::copy_async,
                    .root = to.root,
                    .operands = operands_of(chunk.offset_in(b, to, 0), source, bytes)});
        });
    };
    b.branch(from.is_whole(), [&] { copy_chunks(true); }, [&] { copy_chunks(false); });
}

HeldShare::HeldShare(const FragmentBuilder& f, const StagedLoad& load)
    : f_(&f),
      type_(load.shape.stored),
      is_wide_(load.facts.is_aligned && load.facts.has_whole_chunks),
      width_(is_wide_ ? wide_bytes / size_of(type_.element)
                      : divide_up(4U, load.shape.element_bytes())) {
    const unsigned word = is_wide_ ? wide_bytes : size_of(word_for(type_.element));
    const unsigned words = passes_over(f, type_, width_) * (is_wide_ ? 1 : width_);
    root_ = f.b.add_root({.kind = RootKind::local,
                          .index = word,
                          .size = std::uint64_t{word} * words,
                          .alignment = word});
}

Address HeldShare::element(Value pass, unsigned number) const {
    if (is_wide_) {
        return f_->word_at(root_, pass, wide_bytes);
    }
    const Value index = f_->b.op_with(Op::add, f_->b.op_with(Op::mul, pass, width_), number);
    return f_->word_at(root_, index, size_of(word_for(type_.element)));
}

void HeldShare::fetch(const ViewWindow& from) const {
    Builder& b = f_->b;
    const Type type = is_wide_ ? Type::u32x4 : word_for(type_.element);
    const unsigned bytes = is_wide_ ? wide_bytes : size_of(type_.element);
    const auto fetch_chunks = [&](bool is_whole) {
        for_chunks(*f_, type_, width_, [&](const Chunk& chunk) {
            for (unsigned i = 0; i < (is_wide_ ? 1 : width_); ++i) {
                const Address held = element(chunk.pass, i);
                const auto read = [&] {
                    const Address source{from.root, chunk.offset_in(b, from, i, is_wide_), bytes};
                    b.store(size_of(type), held, b.load(type, bytes, source));
                };
                if (is_whole) {
                    read();
                } else {
                    const Value zero = b.constant(type, 0);
                    b.store(size_of(type), held, zero);
                    b.when(from.contains(chunk.position(b, i)), read);
                }
            }
        });
    };
    b.branch(from.is_whole(), [&] { fetch_chunks(true); }, [&] { fetch_chunks(false); });
}

void HeldShare::deposit(const StagedFactor& to) const {
    Builder& b = f_->b;
    const unsigned size = size_of(type_.element);
    const Type word = word_for(type_.element);
    for_chunks(*f_, type_, width_, [&](const Chunk& chunk) {
        const auto write = [&](unsigned number, Value bits) {
            const unsigned bytes = size_of(b.type(bits));
            const Value offset = b.resize(chunk.offset_in(b, to, number), Type::u64);
            b.store(bytes, {to.root, offset, bytes}, bits);
        };
        const Value vector =
            is_wide_ ? b.load(Type::u32x4, wide_bytes, element(chunk.pass, 0)) : no_value;
        if (is_wide_ && !to.is_flipped && to.element_bytes() == size && size <= 4) {
            write(0, vector);
            return;
        }
        std::vector<std::pair<Value, unsigned>> parts;
        parts.reserve(width_);
        for (unsigned i = 0; i < width_; ++i) {
            parts.emplace_back(is_wide_ ? take_bytes(b, vector, i * size, size)
                                        : b.load(word, size_of(word), element(chunk.pass, i)),
                               size);
        }
        if (to.element_bytes() < 4) {
            write(0, join_bytes(b, parts));
            return;
        }
        for (unsigned i = 0; i < width_; ++i) {
            write(i, widen(b, parts[i].first, type_.element));
        }
    });
}

}  // namespace weft::detail::ir
