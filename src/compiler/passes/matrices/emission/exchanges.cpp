#include "compiler/passes/matrices/emission/exchanges.hpp"

#include <vector>

#include "compiler/passes/common/bytes.hpp"

namespace weft::detail::ir {
namespace {

/// The greatest divisor of `count` that is at most `limit`, or 1.
unsigned largest_part(unsigned count, std::size_t limit) {
    unsigned part = std::clamp<std::size_t>(limit, 1, count);
    while (count % part != 0) {
        --part;
    }
    return part;
}

/// Some neighbouring lines of a matrix in tile memory: rows if `axis` is 0, and otherwise columns.
struct Strip {
    /// The words from line to line. The padding spreads a column over the banks.
    static unsigned pitch_for(const MatrixAttributes& type, unsigned axis) {
        return axis == 1 && type.rows > 1 ? type.rows + 4 : type.side(1 - axis);
    }

    /// The address of a word, where `line` counts from the strip's first.
    Address word(Builder& b, Value line, Value along, unsigned bytes) const {
        const Value in_line = b.op_with(Op::mul, along, std::uint64_t{step} * bytes);
        const Value offset = b.op(Op::add, b.op(Op::add, start, in_line),
                                  b.op_with(Op::mul, line, std::uint64_t{pitch} * bytes));
        return {root, b.resize(offset, Type::u64), bytes};
    }

    std::uint32_t root;
    unsigned axis;
    unsigned lines;
    unsigned pitch;
    /// In bytes.
    Value start;
    unsigned step = 1;
};

/// Calls `body` with the number of a line within the strip that begins at `first`, if it lies
/// there.
void within_strip(Builder& b, Value index, Value first, unsigned lines, unsigned side,
                  const std::function<void(Value)>& body) {
    const Value line = b.op(Op::sub, index, first);
    lines == side ? body(line) : b.when(b.op_with(Op::ult, line, lines), [&] { body(line); });
}

void write_strip(const FragmentBuilder& f, const Strip& strip, const Fragment& from, Value first,
                 const std::function<Value(Value)>& convert) {
    f.in_one_holder(from.type, [&] {
        f.for_slots(from.type, 1, [&](const Place& slot) {
            const Place position = f.position(from.type, slot);
            within_strip(f.b, position.at(strip.axis), first, strip.lines,
                         from.type.side(strip.axis), [&](Value line) {
                             const Value value = convert(f.get(from, slot));
                             const unsigned bytes = size_of(f.b.type(value));
                             f.b.store(bytes,
                                       strip.word(f.b, line, position.at(1 - strip.axis), bytes),
                                       value);
                         });
        });
    });
}

/// Adds the product of two strips to a block of a thread's sums, which stays in variables
/// meanwhile.
void multiply_block(const FragmentBuilder& f, const Fragment& sums,
                    const std::array<Strip, 2>& strips, const Place& first,
                    const std::array<unsigned, 2>& block) {
    Builder& b = f.b;
    const Type word = word_for(sums.type.element);
    const bool is_integer = sums.type.element == MatrixElement::i32;
    const Type number = is_integer ? word : size_of(word) == 8 ? Type::f64 : Type::f32;
    const auto slot_of = [&](unsigned n) {
        return Place{b.op_with(Op::add, first[0], n / block[1]),
                     b.op_with(Op::add, first[1], n % block[1])};
    };
    std::vector<Variable> totals(std::size_t{block[0]} * block[1]);
    for (unsigned n = 0; Variable & total : totals) {
        total = b.variable_from(b.reinterpret(f.get(sums, slot_of(n++)), number));
    }
    const auto add_line = [&](Value line) {
        std::array<std::vector<Value>, 2> factors;
        for (unsigned axis = 0; axis < 2; ++axis) {
            // A block starts at a whole number of the layout's own, so its slots lie at fixed
            // distances.
            const Value start = f.index(sums.type, axis, first.at(axis));
            for (unsigned i = 0; i < block.at(axis); ++i) {
                const Value along = b.op_with(Op::add, start, f.axis(sums.type, axis).distance(i));
                const Address address = strips.at(axis).word(b, line, along, size_of(word));
                factors.at(axis).push_back(
                    b.reinterpret(b.load(word, size_of(word), address), number));
            }
        }
        for (unsigned n = 0; const Variable total : totals) {
            const Value term = b.op(is_integer ? Op::mul : Op::fmul, factors[0][n / block[1]],
                                    factors[1][n % block[1]]);
            b.set(total, b.op(is_integer ? Op::add : Op::fadd, b.get(total), term));
            ++n;
        }
    };
    // Later passes then see how often each strip is read. A software driver would only compile
    // longer.
    if (f.plan.in_registers && strips[0].lines <= 16 && f.plan.subgroup_size >= 32) {
        for (unsigned line = 0; line < strips[0].lines; ++line) {
            add_line(b.u32(line));
        }
    } else {
        f.count_to(strips[0].lines, 1, Unroll::automatic, add_line);
    }
    for (unsigned n = 0; const Variable total : totals) {
        const Value bits = b.reinterpret(b.get(total), word);
        f.set(sums, slot_of(n++), bits);
    }
}

}  // namespace

void transpose_slots(FragmentBuilder& f, const Fragment& to, const Fragment& from) {
    Builder& b = f.b;
    const Type word = word_for(from.type.element);
    const unsigned pitch = from.type.columns + 1;
    const unsigned lines =
        largest_part(from.type.rows, f.plan.exchange_bytes / size_of(word) / pitch);
    const Strip strip{f.exchange_memory(size_of(word), std::size_t{lines} * pitch * size_of(word)),
                      0, lines, pitch, b.u32(0)};
    f.count_to(from.type.rows, lines, Unroll::never, [&](Value first) {
        f.barrier();
        write_strip(f, strip, from, first, std::identity{});
        f.barrier();
        f.for_slots(to.type, 1, [&](const Place& slot) {
            const Place position = f.position(to.type, slot);
            within_strip(b, position[1], first, lines, from.type.rows, [&](Value line) {
                f.set(to, slot,
                      b.load(word, size_of(word), strip.word(b, line, position[0], size_of(word))));
            });
        });
    });
}

void exchange_slots(FragmentBuilder& f, const Fragment& to, const Fragment& from, unsigned bit) {
    Builder& b = f.b;
    const Type word = word_for(from.type.element);
    const unsigned threads = f.plan.layout.threads();
    const Value self = b.builtin(Builtin::local_index);
    const Value partner = b.op_with(Op::bit_xor, self, 1U << bit);
    if (1U << bit < f.plan.subgroup_size && threads % f.plan.subgroup_size == 0) {
        const auto shuffle = [&](Value bits) { return f.shuffle_xor(bits, 1U << bit); };
        f.for_slots(from.type, 1, [&](const Place& slot) {
            const Value bits = f.get(from, slot);
            const Value low = shuffle(take_bytes(b, bits, 0, 4));
            f.set(
                to, slot,
                word == Type::u32 ? low : join_halves(b, low, shuffle(take_bytes(b, bits, 4, 4))));
        });
        return;
    }
    const unsigned columns = f.slots(from.type, 1);
    const unsigned slots = f.slots(from.type, 0) * columns;
    const unsigned part = largest_part(slots, f.plan.exchange_bytes / size_of(word) / threads);
    const std::uint32_t root =
        f.exchange_memory(size_of(word), std::size_t{part} * threads * size_of(word));
    f.count_slots(slots, part, [&](Value first) {
        const auto for_part = [&](Value thread, const auto& move) {
            f.barrier();
            f.count_slots(part, 1, [&](Value i) {
                const Value n = b.op(Op::add, first, i);
                const Place slot{b.op_with(Op::udiv, n, columns), b.op_with(Op::urem, n, columns)};
                move(slot, f.word_at(root, b.op(Op::add, b.op_with(Op::mul, i, threads), thread),
                                     size_of(word)));
            });
        };
        for_part(self, [&](const Place& slot, const Address& at) {
            b.store(size_of(word), at, f.get(from, slot));
        });
        for_part(partner, [&](const Place& slot, const Address& at) {
            f.set(to, slot, b.load(word, size_of(word), at));
        });
    });
}

void multiply_by_threads(FragmentBuilder& f, const Fragment& sums,
                         const std::array<Factor, 2>& factors, unsigned depth) {
    Builder& b = f.b;
    const unsigned word = size_of(word_for(sums.type.element));
    // On the cpu device one gang has all the rows. It writes vectors along each, and reads single
    // words.
    const bool is_gang = f.plan.target.method == MatrixMethod::gangs;
    std::array<const Fragment*, 2> in_slots{};
    std::array<unsigned, 2> pitches{};
    std::array<unsigned, 2> block{};
    for (unsigned axis = 0; axis < 2; ++axis) {
        const Fragment* const slots = in_slots.at(axis) = std::get_if<Fragment>(&factors.at(axis));
        pitches.at(axis) = slots != nullptr ? Strip::pitch_for(slots->type, 1 - axis) : 0;
        const unsigned unit = std::min(f.axis(sums.type, axis).block, f.slots(sums.type, axis));
        const unsigned most = (is_gang ? 4 : (f.plan.in_registers ? 64 : 32) / word) / unit;
        block.at(axis) = unit * largest_part(f.slots(sums.type, axis) / unit, most);
    }
    const unsigned both = pitches[0] + pitches[1];
    const unsigned lines =
        both == 0 ? depth : largest_part(depth, f.plan.exchange_bytes / word / both);
    const auto strip_of = [&](unsigned axis, Value first) {
        if (const auto* staged = std::get_if<StagedFactor>(&factors.at(axis))) {
            return Strip{staged->root, 1 - axis, lines, staged->pitch() / word,
                         b.op(Op::add, staged->start, b.op_with(Op::mul, first, staged->pitch()))};
        }
        const std::uint32_t root = f.exchange_memory(word, std::size_t{lines} * both * word);
        const Value start = b.u32(axis == 0 ? lines * pitches[1] * word : 0);
        return is_gang && axis == 0 ? Strip{root, 1, lines, 1, start, lines}
                                    : Strip{root, 1 - axis, lines, pitches.at(axis), start};
    };
    f.count_to(depth, lines, Unroll::never, [&](Value first) {
        const std::array strips{strip_of(0, first), strip_of(1, first)};
        if (both != 0) {
            f.barrier();
            for (unsigned axis = 0; axis < 2; ++axis) {
                if (const Fragment* const slots = in_slots.at(axis)) {
                    write_strip(f, strips.at(axis), *slots, first,
                                [&](Value bits) { return widen(b, bits, slots->type.element); });
                }
            }
            f.barrier();
        }
        f.count_slots(f.slots(sums.type, 1), block[1], [&](Value column) {
            f.count_slots(f.slots(sums.type, 0), block[0], [&](Value row) {
                multiply_block(f, sums, strips, {row, column}, block);
            });
        });
    });
}

}  // namespace weft::detail::ir
