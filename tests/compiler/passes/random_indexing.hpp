// Generates kernels that index two spans by random arithmetic, under random branches and loops.
#pragma once

#include <random>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

/// Argument 0 is a span that is read, 1 one that is written, and 2 holds this many 64-bit values.
inline constexpr unsigned random_scalars = 3;

class RandomIndexing {
public:
    RandomIndexing(Kernel& kernel, unsigned seed) : b_(kernel), random_(seed) {
        kernel.cooperative = below(4) == 0;
        kernel.parameters = {{Binding::span, false, 4, 4},
                             {Binding::span, true, 4, 4},
                             {Binding::value, false, 8 * random_scalars, 8}};
        for (std::uint32_t i = 0; i < 3; ++i) {
            b_.add_root({RootKind::argument, i, i == 2 ? 8 * random_scalars : 0, 4});
        }
        for (unsigned i = 0; i < random_scalars; ++i) {
            const Type type = below(2) == 0 ? Type::u32 : Type::u64;
            pool_.push_back(b_.load(type, size_of(type), {2, b_.u64(8 * i), 8}));
        }
        for (const std::uint32_t root : {0, 1}) {
            pool_.push_back(b_.emit({.op = Op::count, .type = Type::u64, .root = root}));
        }
        pool_.push_back(b_.builtin(Builtin::extent, below(2)));
        pool_.push_back(b_.builtin(Builtin::position, below(2)));
        pool_.push_back(b_.builtin(kernel.cooperative && below(2) == 0 ? Builtin::local_index
                                                                       : Builtin::index));
        block(0);
    }

private:
    unsigned below(std::size_t limit) { return random_() % limit; }

    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

    Value converted(Value value, Type type) {
        const bool extends = b_.type(value) == Type::u32 && type == Type::u64;
        return extends && below(2) == 0 ? b_.op(Op::sext, value) : b_.resize(value, type);
    }

    /// Mostly a recent value, so that conditions and indices have to do with one another.
    Value any(Type type) {
        if (below(5) == 0) {
            return b_.constant(type,
                               one_of<std::int64_t>({0, 0, 1, 1, 2, 3, 7, -1, -2, INT32_MAX}));
        }
        return converted(pool_[pool_.size() - 1 - below(below(3) == 0 ? pool_.size() : 3)], type);
    }

    Type any_type() { return below(2) == 0 ? Type::u32 : Type::u64; }

    Value compare(Op op, bool swaps, bool inverts, Value x, Value y) {
        const Value test = b_.op(op, swaps ? y : x, swaps ? x : y);
        return inverts ? b_.invert(test) : test;
    }

    Value condition() {
        const Type type = any_type();
        const Value x = any(type);
        const Value y = any(type);
        const unsigned shape = below(4);
        const Value test =
            compare(one_of({Op::ult, Op::ult, Op::slt, Op::eq}), shape == 0, shape < 2, x, y);
        if (below(4) != 0) {
            return test;
        }
        const Value other = condition();
        return b_.op(one_of({Op::bit_and, Op::bit_or}), test, other);
    }

    Value arithmetic() {
        const Type type = any_type();
        const Value x = any(type);
        const Value y = any(type);
        const Op op =
            one_of({Op::add,    Op::add,     Op::sub,  Op::sub,  Op::mul,  Op::udiv,  Op::sdiv,
                    Op::urem,   Op::srem,    Op::umin, Op::umax, Op::smin, Op::smax,  Op::bit_and,
                    Op::bit_or, Op::bit_xor, Op::shl,  Op::lshr, Op::ashr, Op::select});
        if (op == Op::shl || op == Op::lshr || op == Op::ashr) {
            return b_.op_with(op, x, one_of({1, 2, 5}));
        }
        if (op == Op::select) {
            return b_.select(condition(), x, y);
        }
        const bool promises = op <= Op::mul && below(2) == 0;
        return b_.emit({.op = op,
                        .type = type,
                        .mode = promises ? no_signed_wrap : std::uint8_t{0},
                        .operands = operands_of(x, y)});
    }

    /// As LLVM leaves one: the test is at the end, and often before the loop too.
    void loop(int depth) {
        const Type type = any_type();
        const Value first = any(type);
        const Value end = any(type);
        const Value step =
            below(4) == 0 ? any(type) : b_.constant(type, one_of({1, 1, 1, 2, 4, -1}));
        const Op update = below(8) == 0 ? Op::lshr : Op::add;
        const Op op = one_of({Op::ult, Op::slt, Op::eq});
        const bool swaps = below(4) == 0;
        const bool inverts = op == Op::eq || below(4) == 0;
        const Value other_first = any(Type::u32);
        b_.when(below(4) == 0 ? b_.boolean(true) : compare(op, swaps, inverts, first, end), [&] {
            const Variable counter = b_.variable_from(first);
            const Variable other = b_.variable_from(other_first);
            b_.loop([&] {
                const Value companion = b_.get(other);
                const Value current = b_.get(counter);
                pool_.insert(pool_.end(), {companion, current});
                block(depth + 1);
                pool_.resize(pool_.size() - 2);
                const Value next = update == Op::add ? b_.op(update, current, step)
                                                     : b_.op_with(update, current, 1);
                b_.break_if(compare(op, swaps, !inverts, below(3) == 0 ? current : next, end));
                b_.set(counter, next);
                b_.set(other, b_.op_with(Op::add, companion, 2));
            });
        });
    }

    void access() {
        const Value index = any(Type::u64);
        const bool stores = below(2) == 0;
        for (unsigned step = 0, count = 1 + below(4) / 3; step < count; ++step) {
            const Address address{stores ? 1U : 0U,
                                  b_.op_with(Op::mul, b_.op_with(Op::add, index, step), 4), 4};
            if (stores) {
                b_.store(4, address, any(Type::u32));
            } else {
                pool_.push_back(b_.load(Type::u32, 4, address));
                b_.op(Op::output, pool_.back());
            }
        }
    }

    void block(int depth) {
        const std::size_t visible = pool_.size();
        for (unsigned left = 1 + below(3); left > 0; --left) {
            const unsigned kind = below(depth < 3 ? 6 : 3);
            if (kind < 3) {
                pool_.push_back(arithmetic());
                b_.op(Op::output, pool_.back());
            } else if (kind < 5) {
                b_.branch(
                    condition(), [&] { block(depth + 1); },
                    [&] { below(3) == 0 ? block(depth + 1) : void(); });
            } else {
                loop(depth);
            }
        }
        if (below(3) != 0) {
            access();
        }
        pool_.resize(visible);
    }

    Builder b_;
    std::mt19937 random_;
    std::vector<Value> pool_;
};

}  // namespace weft::detail::ir
