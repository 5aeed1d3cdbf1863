// Includes all of Weft, except the optional components.
#pragma once

// These come first, so that an error in them has few lines of "In file included from".
#include <weft/detail/abi.hpp>
#include <weft/detail/mistakes.hpp>

// The rest.
#include <weft/array.hpp>
#include <weft/array_algorithms.hpp>
#include <weft/array_files.hpp>
#include <weft/atomic.hpp>
#include <weft/check.hpp>
#include <weft/checked_mode.hpp>
#include <weft/color.hpp>
#include <weft/constant.hpp>
#include <weft/copy_if.hpp>
#include <weft/custom_ops.hpp>
#include <weft/device.hpp>
#include <weft/dlpack.hpp>
#include <weft/elementwise.hpp>
#include <weft/error.hpp>
#include <weft/fast_math.hpp>
#include <weft/field.hpp>
#include <weft/flow.hpp>
#include <weft/half.hpp>
#include <weft/hints.hpp>
#include <weft/histogram.hpp>
#include <weft/image.hpp>
#include <weft/launch.hpp>
#include <weft/map.hpp>
#include <weft/matmul.hpp>
#include <weft/nn.hpp>
#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>
#include <weft/param.hpp>
#include <weft/pinned.hpp>
#include <weft/profile.hpp>
#include <weft/program.hpp>
#include <weft/random.hpp>
#include <weft/range.hpp>
#include <weft/ray.hpp>
#include <weft/rearrange.hpp>
#include <weft/reduce.hpp>
#include <weft/reductions.hpp>
#include <weft/scan.hpp>
#include <weft/slice.hpp>
#include <weft/sort.hpp>
#include <weft/space.hpp>
#include <weft/stream.hpp>
#include <weft/thread.hpp>
#include <weft/tile_matrix.hpp>
#include <weft/tile_mem.hpp>
#include <weft/tile_thread.hpp>
#include <weft/tuning.hpp>
#include <weft/vec.hpp>
#include <weft/view.hpp>

#ifdef FMT_VERSION
#include <weft/fmt.hpp>
#endif
