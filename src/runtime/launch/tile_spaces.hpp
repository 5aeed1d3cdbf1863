// Chooses the threads of a launch over `tiles`.
#pragma once

#include <array>

#include <weft/device_info.hpp>
#include <weft/space.hpp>

#include "compiler/passes/device_program.hpp"

namespace weft::detail {

ir::MatrixTarget matrix_target(const DeviceInfo& info, bool checked);

class TileSpaces {
public:
    explicit TileSpaces(const ir::Kernel& kernel);

    /// The same space, counted in threads. Throws `InvalidArgument` if it doesn't suit the kernel.
    Space in_threads(const Space& space, const DeviceInfo& info, std::size_t max_tile_size,
                     bool checked) const {
        return space.counts_tiles() || has_matrices_ ? expand(space, info, max_tile_size, checked)
                                                     : space;
    }

private:
    Space expand(const Space& tiles, const DeviceInfo& info, std::size_t max_tile_size,
                 bool checked) const;

    const ir::Kernel* kernel_;
    bool has_matrices_;
    /// For each `MatrixMethod`, on a device with no limit.
    std::array<unsigned, 4> threads_{256, 256, 256, 256};
};

}  // namespace weft::detail
