// What a launch works out for a kernel with tile matrices, or over `tiles`: its threads, and what
// its variant is specialised for.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <tuple>

#include <weft/space.hpp>

#include "compiler/passes/device_program.hpp"
#include "compiler/passes/matrices/planning/load_facts.hpp"
#include "runtime/device/matrix_settings.hpp"
#include "support/lru_cache.hpp"

namespace weft::detail {

class TileSpaces {
public:
    explicit TileSpaces(const ir::Kernel& kernel);

    /// The same space, counted in threads. Throws `InvalidArgument` if it doesn't suit the kernel.
    Space in_threads(const Space& space, const ir::MatrixTarget& target,
                     std::size_t max_tile_size) const {
        return space.counts_tiles() || loads_ ? expand(space, target, max_tile_size) : space;
    }

    /// What the device now offers to the kernel's matrices, if it has any.
    ir::MatrixTarget target_on(DeviceState& device, bool checked) const {
        return loads_ ? matrix_target(device, checked) : ir::MatrixTarget{};
    }

    /// Adds what concerns the kernel's matrices to `facts` and to their key.
    void specialize(const ir::MatrixTarget& target, const ir::LaunchValues& launch,
                    ir::Specialization& facts, CacheKey& key,
                    std::pmr::memory_resource& scratch) const;

private:
    Space expand(const Space& tiles, const ir::MatrixTarget& target,
                 std::size_t max_tile_size) const;
    unsigned threads_for(const ir::MatrixTarget& target, std::size_t max_tile_size) const;

    const ir::Kernel* kernel_;
    /// Absent if the kernel has no tile matrices.
    std::optional<ir::LoadInspector> loads_;
    mutable std::mutex mutex_;
    mutable std::map<std::tuple<ir::MatrixMethod, bool, const void*, std::size_t>, unsigned>
        threads_;
};

}  // namespace weft::detail
