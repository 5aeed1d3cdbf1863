#include "runtime/kernels.hpp"

#include <cstdio>
#include <span>

#include <weft/atomic.hpp>
#include <weft/check.hpp>
#include <weft/launch.hpp>
#include <weft/parallel_for.hpp>

namespace weft::test {
namespace {

void mix(const Word& x, Word& y, Word salt) { y = mixed(x, y, salt); }

void add_reversed(const Thread& thread, std::span<const Word> x, std::span<Word> y) {
    y[thread.index()] += x[x.size() - 1 - thread.index()];
}

void guarded(const Word& x, Word& y, Word bad) noexcept {
    check(x != bad, "a bad word");
    y = x;
}

void look_up(const Thread& thread, Word& y, const Table& table) {
    y = table.entries[thread.index()];
}

void visit(const Thread& thread, Word& count) {
    check(
        thread.x() + thread.width() * (thread.y() + thread.height() * thread.z()) == thread.index(),
        "a thread is out of place");
    ++count;
}

void reverse_tiles(const TileThread& thread, std::span<Word> y, TileMem<Word> shared) {
    shared[thread.local_index()] = y[thread.index()];
    thread.sync();
    y[thread.index()] = shared[thread.tile_size() - 1 - thread.local_index()];
}

void add(Word& y, Word step) { y += step; }

void show(const Word& x) { std::printf("word %u\n", x); }

void spin(Word& y, Word rounds) { y = spun(y, rounds); }

void sample(const Thread& thread, std::span<Word> counts) {
    if (thread.index() % (1U << 20) == 0) {
        atomic_add(counts[thread.index() >> 28], 1);
    }
}

void stamp(const Thread& thread, std::uint8_t& byte) { byte += stamp_at(thread.index()); }

void stamp_sparsely(const Thread& thread, std::span<std::uint8_t> bytes, std::size_t stride) {
    bytes[thread.index() * stride] = stamp_at(thread.index() * stride);
}

void hoard(const TileThread& thread, std::span<Word> y) {
    std::array<Word, hoard_words> words;
    for (std::size_t i = 0; i < words.size(); ++i) {
        words[i] = static_cast<Word>(3 * i + thread.index());
    }
    thread.sync();
    y[thread.index()] = words[y[thread.index()]];
}

}  // namespace

void launch_mix(const Space& space, In x, Out y, Word salt) { launch<mix>(space, x, y, salt); }

void launch_mix(const Space& space, In x, Out y, const Param<Word>& salt) {
    launch<mix>(space, x, y, salt);
}

void precompile_mix(const Space& space, In x, Out y) { precompile<mix>(space, x, y, 0); }

void loop_mix(In x, Out y, Word salt) {
    parallel_for(y.size(), [&](std::size_t i) { y[i] = mixed(x[i], y[i], salt); });
}

void launch_add_reversed(In x, Out y) { launch<add_reversed>(y.size(), x, y); }

void launch_guarded(const Space& space, In x, Out y, Word bad) {
    launch<guarded>(space, x, y, bad);
}

void launch_look_up(Out y, const Param<Table>& table) { launch<look_up>(y.size(), y, table); }

void launch_visit(const Space& space, Out counts) { launch<visit>(space, counts); }

void launch_reverse_tiles(const Space& space, Out y, std::size_t tile_elements) {
    launch<reverse_tiles>(space, y, tile_mem<Word>(tile_elements));
}

void launch_add_constant(Out y, Word step) { launch<add>(y.size(), y, constant(step)); }

void launch_show(In x) { launch<show>(x.size(), x); }

void launch_spin(Out y, Word rounds) { launch<spin>(1, y, rounds); }

void launch_sample(const Space& space, Out counts) { launch<sample>(space, counts); }

void launch_stamp(const Slice<std::uint8_t>& bytes) { launch<stamp>(bytes.size(), bytes); }

void launch_stamp_sparsely(const Slice<std::uint8_t>& bytes, std::size_t stride) {
    launch<stamp_sparsely>((bytes.size() - 1) / stride + 1, bytes, stride);
}

bool is_stamped(std::span<const std::uint8_t> bytes, std::uint8_t added) {
    std::uint8_t differences = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        differences |= bytes[i] ^ (stamp_at(i) + added);
    }
    return differences == 0;
}

void launch_hoard(const Space& space, Out y) { launch<hoard>(space, y); }

}  // namespace weft::test
