#include "host_thread.hpp"

#include <ucontext.h>

#include <array>
#include <memory>
#include <vector>

namespace fuzz {

struct HostTile {
    struct Fiber {
        ucontext_t context{};
        std::size_t exchanges = 0;
        bool has_ended = false;
    };

    weft::detail::FunctionRef<void(const HostThread&)> body;
    const HostThread* starting = nullptr;
    ucontext_t scheduler{};
    std::vector<Fiber> fibers;
    /// Used by turns, since a thread gives its next word while others still read the last.
    std::array<std::vector<u64>, 2> exchanged;
    std::vector<u32> words;
    std::vector<u64> wide;
};

namespace {

constexpr std::size_t stack_bytes = std::size_t{64} * 1024;

/// `makecontext` can't pass a pointer.
HostTile* running_tile = nullptr;

void run_fiber() {
    const HostThread thread = *running_tile->starting;
    running_tile->body(thread);
    running_tile->fibers[thread.local_index()].has_ended = true;
}

void run_tile(HostTile& tile, const std::vector<HostThread>& threads, std::byte* stacks) {
    running_tile = &tile;
    tile.fibers.assign(threads.size(), {});
    for (std::size_t i = 0; i < threads.size(); ++i) {
        ucontext_t& context = tile.fibers[i].context;
        getcontext(&context);
        context.uc_stack = {.ss_sp = stacks + i * stack_bytes, .ss_size = stack_bytes};
        context.uc_link = &tile.scheduler;
        makecontext(&context, run_fiber, 0);
    }
    // The generator lets no thread end before the rest of its tile.
    while (!tile.fibers.back().has_ended) {
        for (const HostThread& thread : threads) {
            tile.starting = &thread;
            swapcontext(&tile.scheduler, &tile.fibers[thread.local_index()].context);
        }
    }
    running_tile = nullptr;
}

}  // namespace

weft::TileMem<u32> HostThread::words() const { return {tile_->words.data(), tile_->words.size()}; }
weft::TileMem<u64> HostThread::wide() const { return {tile_->wide.data(), tile_->wide.size()}; }

void HostThread::sync() const {
    swapcontext(&tile_->fibers[local_index()].context, &tile_->scheduler);
}

std::span<const u64> HostThread::gather_words(u64 word) const {
    std::vector<u64>& all = tile_->exchanged.at(tile_->fibers[local_index()].exchanges++ % 2);
    all[local_index()] = word;
    sync();
    return all;
}

void for_each_thread(const weft::Space& space,
                     weft::detail::FunctionRef<void(const HostThread&)> body) {
    using weft::detail::Extents;
    const Extents extents{space.width(), space.height(), space.depth()};
    const Extents shape{space.tile().x(), space.tile().y(), space.tile().z()};
    const Extents tiles = weft::detail::count_tiles(extents, shape);
    const std::size_t size = shape[0] * shape[1] * shape[2];
    HostTile tile{.body = body,
                  .exchanged = {std::vector<u64>(size), std::vector<u64>(size)},
                  .words = std::vector<u32>(5 * size),
                  .wide = std::vector<u64>(size)};
    const auto stacks = std::make_unique_for_overwrite<std::byte[]>(size * stack_bytes);
    std::vector<HostThread> threads;
    for (std::size_t i = 0; i < tiles[0] * tiles[1] * tiles[2]; ++i) {
        const Extents position{i % tiles[0], i / tiles[0] % tiles[1], i / tiles[0] / tiles[1]};
        threads.clear();
        while (threads.size() < size) {
            threads.emplace_back(weft::TileThread(extents, shape, position, threads.size()), tile);
        }
        space.tile().is_auto() ? body(threads[0]) : run_tile(tile, threads, stacks.get());
    }
}

}  // namespace fuzz
