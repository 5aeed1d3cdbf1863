// The runtime tests' kernels. They are few and built in one file, since each costs a compilation.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <weft/param.hpp>
#include <weft/slice.hpp>
#include <weft/space.hpp>
#include <weft/vec.hpp>

namespace weft::test {

using Word = std::uint32_t;
using In = const Slice<const Word>&;
using Out = const Slice<Word>&;

/// Larger than any API's argument block.
struct Table {
    std::array<Word, 2048> entries;
};

inline Word mixed(Word x, Word y, Word salt) { return y * 31 + x + salt; }

inline Word spun(Word y, Word rounds) {
    for (Word round = 0; round < rounds; ++round) {
        y = (y ^ (y >> 7)) * 1664525 + round;
    }
    return y;
}

/// y = mixed(x, y, salt), per element.
void launch_mix(const Space& space, In x, Out y, Word salt);
void launch_mix(const Space& space, In x, Out y, const Param<Word>& salt);
void precompile_mix(const Space& space, In x, Out y);

/// The same as `launch_mix`, by a loop that captures all three.
void loop_mix(In x, Out y, Word salt);

/// y[i] += x[x.size() - 1 - i], through spans.
void launch_add_reversed(In x, Out y);

/// y = x, with a fault where x is `bad`.
void launch_guarded(const Space& space, In x, Out y, Word bad);

/// y[i] = table[i].
void launch_look_up(Out y, const Param<Table>& table);

/// counts[index()] += 1, and a fault unless the position agrees with the index.
void launch_visit(const Space& space, Out counts);

/// Reverses each tile of y through `tile_elements` of tile memory.
void launch_reverse_tiles(const Space& space, Out y, std::size_t tile_elements);

/// y += step, with `step` as a constant.
void launch_add_constant(Out y, Word step);

/// Prints each element.
void launch_show(In x);

/// y[0] = spun(y[0], rounds).
void launch_spin(Out y, Word rounds);

/// Adds 1 to counts[index() >> 28] in each thread whose index is a multiple of 2^20.
void launch_sample(const Space& space, Out counts);

/// Differs at places that lie 2^32 apart.
inline std::uint8_t stamp_at(std::size_t i) { return i + (i >> 20) + 101 * (i >> 32); }

/// bytes[i] += stamp_at(i), per element.
void launch_stamp(const Slice<std::uint8_t>& bytes);

/// bytes[i] = stamp_at(i) for each multiple of `stride`, through a span.
void launch_stamp_sparsely(const Slice<std::uint8_t>& bytes, std::size_t stride);

/// Whether each bytes[i] is stamp_at(i) + added, on the host.
bool is_stamped(std::span<const std::uint8_t> bytes, std::uint8_t added);

/// The words of each thread's local array in `launch_hoard`.
inline constexpr std::size_t hoard_words = 4096;

/// y[i] = 3 * y[i] + i, by way of a local array that lasts across a `sync()`.
void launch_hoard(const Space& space, Out y);

}  // namespace weft::test
