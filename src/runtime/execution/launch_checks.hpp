// The checks that every launch passes before anything runs. Each throws `InvalidArgument`.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <weft/detail/kernel_site.hpp>
#include <weft/space.hpp>

#include "backends/interface/backend.hpp"

namespace weft::detail {

class DeviceState;

/// A kernel and the arguments that it was given.
struct LaunchCall {
    bool is_captured(std::size_t number) const {
        return number + captured_names.size() >= parameters.size();
    }

    /// Such as `argument 2`, or `'x'` for a capture.
    std::string describe(std::size_t number) const;

    const std::string& name;
    std::span<const Parameter> parameters;
    std::span<Argument> arguments;
    /// Those of the last parameters, which are captured.
    std::span<const std::string> captured_names = {};
};

/// The one device of the buffers from argument `from` on, none of them stale; null if there are
/// none.
DeviceState* check_buffers(const LaunchCall& call, std::size_t from = 0);

/// Cuts the buffers that are bound per element to the space, which they must cover.
void fit_elements(const LaunchCall& call, const Space& space);

/// Whether arguments `first` and `second` are the very same range, and so one buffer. They are
/// both bound per element, or are both spans of which one is captured.
bool same_elements(const LaunchCall& call, std::size_t first, std::size_t second);

/// Refuses a written range that shares an element with another, but for `same_elements`; and says
/// whether that exception was used.
bool check_overlaps(const LaunchCall& call);

void check_tile(const LaunchCall& call, const Extents& tile, std::size_t max_size,
                const DeviceState& device);

/// The bytes of all the call's tile memory, each part aligned to 16.
std::size_t check_tile_memory(const LaunchCall& call, std::size_t max_bytes,
                              const DeviceState& device);

}  // namespace weft::detail
