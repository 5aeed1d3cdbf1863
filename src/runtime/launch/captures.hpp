// Collects the arguments that a kernel reaches through captures, references and members.
#pragma once

#include <span>

#include <weft/detail/kernel_site.hpp>

#include "compiler/ir/kernel.hpp"
#include "support/scratch.hpp"

namespace weft::detail {

/// `arguments` has an entry for each of the kernel's parameters. It holds the launch's own, and
/// receives the rest. Their values last as long as `scratch`.
void gather_captures(const ir::Kernel& kernel, std::span<Argument> arguments, Scratch& scratch);

}  // namespace weft::detail
