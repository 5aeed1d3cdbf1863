// Prints the functions around a gang's code: the loops over a share of the space, or over its
// tiles, their barriers and their gangs.
#pragma once

#include <string>

#include "compiler/targets/cpu/print_gang.hpp"

namespace weft::detail::codegen {

/// Defines a `CpuEntry` called `name`, which runs `kernel` in gangs of `lanes` threads.
std::string print_entry(ir::Kernel kernel, const std::string& name, unsigned lanes,
                        MessageTable& messages, RoutineSet& routines);

/// Defines a function of one number, or with several lanes of a vector and its mask.
std::string print_routine(ir::Kernel routine, unsigned lanes);

}  // namespace weft::detail::codegen
