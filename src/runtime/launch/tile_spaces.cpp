#include "runtime/launch/tile_spaces.hpp"

#include <bit>

#include "compiler/ir/matrix.hpp"
#include "compiler/passes/passes.hpp"
#include "support/errors.hpp"

namespace weft::detail {

ir::MatrixTarget matrix_target(const DeviceInfo& info, bool checked) {
    using enum ir::MatrixMethod;
    // Checked mode can't guard what tensor cores read.
    const bool has_units = info.matrix_units.active &&
                           info.profile.matrix_instructions != MatrixInstructions::none && !checked;
    const ir::MatrixMethod units =
        info.profile.matrix_instructions == MatrixInstructions::wgmma ? wgmma : mma;
    const ir::MatrixMethod on_gpu = has_units ? units : multiply_adds;
    return {info.profile.host ? gangs : on_gpu, info.tile_memory};
}

TileSpaces::TileSpaces(const ir::Kernel& kernel)
    : kernel_(&kernel), has_matrices_(has_matrices(kernel)) {
    for (std::size_t method = 0; has_matrices_ && method < threads_.size(); ++method) {
        threads_[method] = threads_for_matrices(kernel, static_cast<ir::MatrixMethod>(method), ~0U);
    }
}

Space TileSpaces::expand(const Space& tiles, const DeviceInfo& info, std::size_t max_tile_size,
                         bool checked) const {
    if (!kernel_->cooperative) {
        fail<InvalidArgument>(
            "launch of {}: a launch over tiles(...) needs a kernel that takes a TileThread",
            kernel_->name);
    }
    Tile tile = tiles.tile();
    if (has_matrices_ && (!tiles.counts_tiles() || !tile.is_auto())) {
        fail<InvalidArgument>(
            "launch of {}: Weft chooses the threads of a kernel with tile matrices, so launch it "
            "over tiles(x, y, z), with no tile of its own",
            kernel_->name);
    }
    if (tile.is_auto()) {
        const auto method = static_cast<std::size_t>(matrix_target(info, checked).method);
        tile = std::min<std::size_t>(threads_.at(method), std::bit_floor(max_tile_size));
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
