// Finds each kernel's entry point, and reads its signature. The entry points are instantiated by
// include/weft/detail/device_entry.hpp, and describe themselves by calls to marker intrinsics.
#pragma once

#include <llvm/IR/Module.h>
#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

std::vector<llvm::Function*> find_entries(llvm::Module& module);

/// Whether an entry point, not yet inlined, runs a `WEFT_GPU_KERNEL`.
bool is_marked_for_gpus(const llvm::Function& entry);

/// Reads a kernel's name, identity and parameters from the markers in its inlined entry point. It
/// replaces each argument's marker with a global variable, so that LLVM's alias analysis assumes
/// what a launch guarantees: that arguments don't overlap. Two per-element arguments that may be
/// the same element keep their markers.
ir::Kernel read_entry(llvm::Function& entry);

/// If `object` is an argument's memory, returns that argument's number. Valid after `read_entry`.
std::optional<std::uint32_t> argument_number(const llvm::Value& object);

/// Whether `object` is an argument's memory that the host can see too.
bool is_buffer(const llvm::Value* object);
/// Whether `object` is the tile memory that the collectives use.
bool is_scratch(const llvm::Value& object);
bool is_tile_memory(const llvm::Value& object);

}  // namespace weft::detail::frontend
