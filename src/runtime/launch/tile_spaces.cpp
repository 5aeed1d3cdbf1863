#include "runtime/launch/tile_spaces.hpp"

#include <bit>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/passes.hpp"
#include "support/errors.hpp"

namespace weft::detail {

TileSpaces::TileSpaces(const ir::Kernel& kernel) : kernel_(&kernel) {
    if (has_matrices(kernel)) {
        loads_.emplace(kernel);
    }
}

void TileSpaces::specialize(const ir::MatrixTarget& target, const ir::LaunchValues& launch,
                            ir::Specialization& facts, CacheKey& key,
                            std::pmr::memory_resource& scratch) const {
    if (!loads_) {
        return;
    }
    facts.matrices = target;
    key.add(target.method);
    key.add(target.allows_tf32);
    if (target.method != ir::MatrixMethod::gangs) {
        const std::span known = loads_->inspect(launch, facts.loads, scratch);
        key.add_bytes(known.data(), known.size_bytes());
    }
}

unsigned TileSpaces::threads_for(const ir::MatrixTarget& target, std::size_t max_tile_size) const {
    const auto most =
        static_cast<unsigned>(std::bit_floor(std::min<std::size_t>(max_tile_size, 256)));
    if (!loads_) {
        return most;
    }
    const std::scoped_lock lock(mutex_);
    unsigned& threads = threads_[{target.method, target.allows_tf32, target.shapes.data(), most}];
    threads = threads != 0 ? threads : std::min(threads_for_matrices(*kernel_, target, most), most);
    return threads;
}

Space TileSpaces::expand(const Space& tiles, const ir::MatrixTarget& target,
                         std::size_t max_tile_size) const {
    if (!kernel_->cooperative) {
        fail<InvalidArgument>(
            "launch of {}: a launch over tiles(...) needs a kernel that takes a TileThread",
            kernel_->name);
    }
    Tile tile = tiles.tile();
    if (loads_ && (!tiles.counts_tiles() || !tile.is_auto())) {
        fail<InvalidArgument>(
            "launch of {}: Weft chooses the threads of a kernel with tile matrices, so launch it "
            "over tiles(x, y, z), with no tile of its own",
            kernel_->name);
    }
    if (tile.is_auto()) {
        tile = threads_for(target, max_tile_size);
    }
    Extents threads{};
    if (__builtin_mul_overflow(tiles.width(), tile.x(), threads.data()) ||
        __builtin_mul_overflow(tiles.height(), tile.y(), &threads[1]) ||
        __builtin_mul_overflow(tiles.depth(), tile.z(), &threads[2])) {
        throw_space_overflow({tiles.width(), tiles.height(), tiles.depth()});
    }
    return with_guards(Space(threads[0], threads[1], threads[2]).tile(tile), tiles.is_guarded());
}

}  // namespace weft::detail
