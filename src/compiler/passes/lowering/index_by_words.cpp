// Legalises memory for languages that can't cast pointers. Each such root becomes an array of one
// type, its word, and byte offsets become indices. A wider access is split into words, and a
// narrower one extracts or inserts its bits. Offsets into everything but buffers become 32-bit.
// On a device without 8- and 16-bit accesses, those go through 32-bit words in all memory.

#include <bit>
#include <cstdlib>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/common/bytes.hpp"
#include "compiler/passes/common/offsets.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

constexpr unsigned lane_bytes = 4;

struct WordType {
    unsigned bytes = 0;
    Type type = Type::none;
};

/// Whether tile memory should be an array of 16-byte vectors. Drivers don't reliably merge scalar
/// accesses to it, but one lane of a vector costs more to address than a scalar. So vectors are
/// chosen where accesses to whole ones move more than two thirds of the bytes.
bool prefers_vectors(const Kernel& kernel, std::uint32_t root) {
    std::size_t whole = 0;
    std::size_t other = 0;
    for (const Instruction& in : kernel.code) {
        if (is_access(in.op) && in.root == root) {
            if (is_atomic(in.op) || in.bytes < lane_bytes) {
                return false;
            }
            (in.bytes == wide_bytes ? whole : other) += in.bytes;
        }
    }
    return kernel.roots[root].kind == RootKind::tile && whole > 2 * other;
}

/// The narrowest access sets the word, so that no store touches a neighbour's bytes. An atomic
/// operation needs a whole word, though, and locals and the block are cheapest in 32 bits.
WordType choose_word(const Kernel& kernel, std::uint32_t root, bool small_integers) {
    for (const Instruction& in : kernel.code) {
        if (in.op == Op::cooperative_load && in.root == root) {
            const unsigned bytes = std::bit_cast<CooperativeForm>(in.immediate).word_bytes;
            return {bytes, words_for(bytes)};
        }
    }
    if (prefers_vectors(kernel, root)) {
        return {wide_bytes, Type::u32x4};
    }
    WordType narrowest{8, Type::none};
    WordType atomic;
    bool mixed = false;
    for (const Instruction& in : kernel.code) {
        if (is_access(in.op) && in.root == root) {
            const bool by_lanes = is_vector(kernel.moved_type(in));
            const Type type = by_lanes ? Type::u32 : kernel.moved_type(in);
            mixed |= narrowest.type != Type::none && narrowest.type != type;
            narrowest = {std::min<unsigned>(narrowest.bytes, by_lanes ? lane_bytes : in.bytes),
                         type};
            atomic =
                is_atomic(in.op) && in.bytes > atomic.bytes ? WordType{in.bytes, type} : atomic;
        }
    }
    const RootKind kind = kernel.roots[root].kind;
    if (atomic.bytes != 0) {
        return atomic;
    }
    const bool widens = kind == RootKind::local || !small_integers;
    if (kind == RootKind::block || (widens && narrowest.bytes < 4)) {
        return {4, Type::u32};
    }
    return {narrowest.bytes, mixed ? integer_for(narrowest.bytes) : narrowest.type};
}

class WordAccess {
public:
    WordAccess(Builder& builder, WordType word, const Instruction& access, Value index)
        : b_(builder), word_(word), in_(access), address_{access.root, index, word.bytes} {}

    Value whole() {
        if (in_.op == Op::load) {
            return b_.reinterpret(b_.load(word_.type, word_.bytes, address_), in_.type);
        }
        in_.operands[0] = address_.offset;
        in_.operands[1] = b_.reinterpret(in_.operands[1], word_.type);
        return b_.emit(in_);
    }

    Value part() {
        shift_ = b_.op_with(Op::shl, b_.op_with(Op::urem, in_.operands[0], word_.bytes), 3);
        if (in_.op == Op::load) {
            return extract(b_.load(word_.type, word_.bytes, address_));
        }
        if (b_.kernel().roots[in_.root].kind == RootKind::local) {
            const Value old = b_.load(word_.type, word_.bytes, address_);
            b_.store(word_.bytes, address_, insert(old, in_.operands[1]));
            return no_value;
        }
        return update_shared();
    }

private:
    Value extract(Value word) {
        const Value bits = take_bytes(b_, b_.op(Op::lshr, word, shift_), 0, in_.bytes);
        return in_.op == Op::store ? bits : b_.reinterpret(bits, in_.type);
    }

    Value insert(Value word, Value part) {
        const Value bits = b_.resize(take_bytes(b_, part, 0, in_.bytes), word_.type);
        const Value mask =
            b_.op(Op::shl, b_.constant(word_.type, low_bits(8U * in_.bytes)), shift_);
        const Value kept = b_.op(Op::bit_and, word, b_.op_with(Op::bit_xor, mask, low_bits(64)));
        return b_.op(Op::bit_or, kept, b_.op(Op::shl, bits, shift_));
    }

    /// Other threads may be changing the rest of the word.
    Value update_shared() {
        const Value before = compare_and_swap_loop(b_, word_.type, address_, [&](Value word) {
            return insert(word, updated_value(b_, in_, extract(word)));
        });
        return in_.op == Op::store ? no_value : extract(before);
    }

    Builder& b_;
    WordType word_;
    Instruction in_;
    Address address_;
    Value shift_ = no_value;
};

/// A byte offset, as an aligned start plus a constant. The constant is added last, or a driver
/// could not tell that accesses are neighbours, and would compute each address anew.
struct SplitOffset {
    /// The part of the constant that is added last, a multiple of `step`. Without it the start may
    /// be negative, so a constant large enough to make the start overflow is not split off.
    std::int64_t apart(unsigned step) const {
        const auto constant = static_cast<std::int64_t>(sum.constant);
        return std::abs(constant) < std::int64_t{1} << 30 ? constant & -std::int64_t{step} : 0;
    }

    Value start(Builder& b, unsigned step) const {
        Value total = b.u32(sum.constant - apart(step));
        for (const auto& [value, factor] : sum.terms) {
            total = b.op(Op::add, b.op_with(Op::mul, narrow_offset(b, value), factor), total);
        }
        return total;
    }

    /// The index of the `unit` that holds the byte, in an array of `word`s.
    Value index(Builder& b, WordType unit, WordType word) const {
        const unsigned unit_bits = std::countr_zero(unit.bytes);
        const bool is_aligned = apart(word.bytes) == static_cast<std::int64_t>(sum.constant);
        const unsigned bits = std::max(is_aligned ? trailing_zeros : 0, unit_bits);
        const Value groups = b.op_with(Op::ashr, start(b, word.bytes), bits);
        return b.op_with(Op::add, b.op_with(Op::shl, groups, bits - unit_bits),
                         apart(word.bytes) >> unit_bits);
    }

    /// Its terms are the builder's values.
    LinearExpression sum;
    /// How many low bits of the terms' total are zero.
    unsigned trailing_zeros = std::countr_zero(wide_bytes);
};

Value access_bytes(Builder& b, Instruction in, const SplitOffset& offset) {
    if (b.kernel().roots[in.root].kind == RootKind::tile && offset.apart(1) != 0) {
        in.operands[0] = b.op_with(Op::add, b.op(Op::sext, offset.start(b, 1)), offset.apart(1));
    }
    return b.emit(in);
}

Value access_words(Builder& b, const Instruction& in, WordType word, SplitOffset offset) {
    const WordType unit =
        word.bytes == wide_bytes && in.bytes < wide_bytes ? WordType{lane_bytes, Type::u32} : word;
    const auto reach = [&](const Instruction& part) {
        const Value index = offset.index(b, unit, word);
        offset.sum.constant += unit.bytes;
        return WordAccess(b, unit, part, index);
    };
    if (in.bytes > unit.bytes || (is_vector(b.kernel().moved_type(in)) && !is_vector(unit.type))) {
        return split_access(b, in, unit.bytes,
                            [&](const Instruction& part) { return reach(part).whole(); });
    }
    return in.bytes < unit.bytes ? reach(in).part() : reach(in).whole();
}

/// For a narrow access to a buffer, whose offset is by now an address.
Value access_through_word(Builder& b, Instruction in) {
    const Value start = b.op_with(Op::bit_and, in.operands[0], -std::uint64_t{lane_bytes});
    in.operands[0] = b.op(Op::trunc, in.operands[0]);
    return WordAccess(b, {lane_bytes, Type::u32}, in, start).part();
}

}  // namespace

void index_by_words(Kernel& kernel, const Target& target) {
    const Language& language = target.language;
    std::vector<WordType> words(kernel.roots.size());
    for (std::uint32_t i = 0; i < words.size(); ++i) {
        const RootKind kind = kernel.roots[i].kind;
        const bool is_array = kind == RootKind::local || kind == RootKind::tile;
        if ((kind == RootKind::block && !language.addressable_block) ||
            (is_array && !language.addressable_arrays)) {
            words[i] = choose_word(kernel, i, target.small_integers);
            kernel.roots[i].word = static_cast<std::uint8_t>(words[i].bytes);
        }
    }
    const Kernel before = kernel;
    const std::vector<unsigned> trailing_zeros = known_trailing_zeros(before);
    std::vector<Value> values(before.code.size());
    const auto offset_of = [&](const Instruction& access) {
        const LinearExpression sum =
            linearize(before, trailing_zeros, access.operands[0], Type::u32);
        SplitOffset offset{{.constant = sum.constant}};
        for (const auto& [value, factor] : sum.terms) {
            offset.sum.terms[values[value]] += factor;
            offset.trailing_zeros =
                std::min(offset.trailing_zeros, trailing_zeros[value] + std::countr_zero(factor));
        }
        return offset;
    };
    rewrite(kernel, [&](Builder& b, Instruction in, Value original) {
        if (!is_access(in.op) || kernel.roots[in.root].kind == RootKind::buffer) {
            const bool widens = is_access(in.op) && in.bytes < lane_bytes && !target.small_integers;
            return values[original] = widens ? access_through_word(b, in) : b.emit(in);
        }
        in.operands[0] = narrow_offset(b, in.operands[0]);
        const WordType word = words[in.root];
        const SplitOffset offset = offset_of(before.code[original]);
        return values[original] = word.bytes == 0 ? access_bytes(b, in, offset)
                                                  : access_words(b, in, word, offset);
    });
}

}  // namespace weft::detail::ir
