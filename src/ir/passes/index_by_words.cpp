#include <bit>

#include "ir/builder.hpp"
#include "ir/passes/atomics.hpp"
#include "ir/passes/offsets.hpp"
#include "ir/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

struct Word {
    unsigned bytes = 0;
    Type type = Type::none;
};

/// The narrowest access sets the word, so that no store touches a neighbour's bytes. An atomic
/// operation needs a whole word, though, and locals and the block are cheapest in 32 bits.
Word choose_word(const Kernel& kernel, std::uint32_t root) {
    Word narrowest{8, Type::none};
    Word atomic;
    bool mixed = false;
    for (const Instruction& in : kernel.code) {
        if (is_access(in.op) && in.root == root) {
            const Type type = kernel.moved_type(in);
            mixed |= narrowest.type != Type::none && narrowest.type != type;
            narrowest = {std::min<unsigned>(narrowest.bytes, in.bytes), type};
            atomic = is_atomic(in.op) && in.bytes > atomic.bytes ? Word{in.bytes, type} : atomic;
        }
    }
    const RootKind kind = kernel.roots[root].kind;
    if (atomic.bytes != 0) {
        return atomic;
    }
    if (kind == RootKind::block || (kind == RootKind::local && narrowest.bytes < 4)) {
        return {4, Type::u32};
    }
    return {narrowest.bytes, mixed ? integer_for(narrowest.bytes) : narrowest.type};
}

class WordAccess {
public:
    WordAccess(Builder& builder, Word word, const Instruction& access)
        : b_(&builder),
          word_(word),
          in_(access),
          address_{access.root,
                   builder.op_with(Op::lshr, access.operands[0], std::countr_zero(word.bytes)),
                   word.bytes} {}

    Value whole() {
        if (in_.op == Op::load) {
            return b_->reinterpret(b_->load(word_.type, word_.bytes, address_), in_.type);
        }
        in_.operands[0] = address_.offset;
        in_.operands[1] = b_->reinterpret(in_.operands[1], word_.type);
        return b_->emit(in_);
    }

    Value part() {
        Builder& b = *b_;
        shift_ = b.op_with(Op::shl, b.op_with(Op::urem, in_.operands[0], word_.bytes), 3);
        if (in_.op == Op::load) {
            return extract(b.load(word_.type, word_.bytes, address_));
        }
        if (b.kernel().roots[in_.root].kind == RootKind::local) {
            const Value old = b.load(word_.type, word_.bytes, address_);
            b.store(word_.bytes, address_, insert(old, in_.operands[1]));
            return no_value;
        }
        return update_shared();
    }

private:
    Value extract(Value word) {
        const Value bits = take_bytes(*b_, b_->op(Op::lshr, word, shift_), 0, in_.bytes);
        return in_.op == Op::store ? bits : b_->reinterpret(bits, in_.type);
    }

    Value insert(Value word, Value part) {
        Builder& b = *b_;
        const Value bits = b.resize(take_bytes(b, part, 0, in_.bytes), word_.type);
        const Value mask = b.op(Op::shl, b.constant(word_.type, low_bits(8U * in_.bytes)), shift_);
        const Value kept = b.op(Op::bit_and, word, b.op_with(Op::bit_xor, mask, low_bits(64)));
        return b.op(Op::bit_or, kept, b.op(Op::shl, bits, shift_));
    }

    /// Other threads may be changing the rest of the word.
    Value update_shared() {
        const Value before = update_by_exchange(*b_, word_.type, address_, [&](Value word) {
            return insert(word, updated_value(*b_, in_, extract(word)));
        });
        return in_.op == Op::store ? no_value : extract(before);
    }

    Builder* b_;
    Word word_;
    Instruction in_;
    Address address_;
    Value shift_ = no_value;
};

}  // namespace

void index_by_words(Kernel& kernel, const Target& target) {
    std::vector<Word> words(kernel.roots.size());
    for (std::uint32_t i = 0; i < words.size(); ++i) {
        const RootKind kind = kernel.roots[i].kind;
        const bool by_words = kind == RootKind::block
                                  ? target.language != Language::cuda
                                  : (kind == RootKind::local || kind == RootKind::tile) &&
                                        target.language == Language::glsl;
        if (by_words) {
            words[i] = choose_word(kernel, i);
            kernel.roots[i].word = static_cast<std::uint8_t>(words[i].bytes);
        }
    }
    rewrite(kernel, [&](Builder& b, Instruction in, Value) {
        if (!is_access(in.op) || kernel.roots[in.root].kind == RootKind::buffer) {
            return b.emit(in);
        }
        in.operands[0] = narrow_offset(b, in.operands[0]);
        const Word word = words[in.root];
        const auto whole = [&](const Instruction& part) {
            return WordAccess(b, word, part).whole();
        };
        if (word.bytes == 0) {
            return b.emit(in);
        }
        if (in.bytes < word.bytes) {
            return WordAccess(b, word, in).part();
        }
        return in.bytes == word.bytes ? whole(in) : split_access(b, in, word.bytes, whole);
    });
}

}  // namespace weft::detail::ir
