// Finds each kernel's entry point, and reads its signature. The entry points are instantiated by
// include/weft/detail/device_entry.hpp, and describe themselves by calls to marker intrinsics.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <optional>
#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

std::vector<llvm::Function*> find_entries(llvm::Module& module);

/// Whether an entry point, not yet inlined, runs a `WEFT_GPU_KERNEL`.
bool is_marked_for_gpus(const llvm::Function& entry);

/// The user's call of `launch`, or of whatever makes it, for an entry point that is not yet
/// inlined.
CallFrame find_launch(const llvm::Function& entry, const SourceFiles& sources);

/// Gives each call of `weft_intrinsic_place` a number of its own, before any is copied by inlining.
void number_places(llvm::Module& module);

struct EntryPoint {
    /// It has no code yet.
    ir::Kernel kernel;
    /// That of its `LaunchTypes`.
    std::string symbol;
    /// For each parameter, whether it is a value that can't be copied whole.
    std::vector<bool> objects;
    bool returns_value = false;
};

/// Reads a kernel's name, identity and parameters from the markers in its inlined entry point.
EntryPoint read_entry(llvm::Function& entry);

/// Removes those markers. It replaces each argument's with a global variable, so that LLVM's alias
/// analysis assumes what a launch guarantees: that arguments don't overlap. Two per-element
/// arguments that may be the same element keep their markers, and so do all spans if they may
/// alias.
void bind_arguments(llvm::Function& entry, const EntryPoint& point, bool spans_may_alias);

/// The global that stands for a parameter which the launch has no argument for.
llvm::Value* add_capture(llvm::Module& module, std::uint32_t number, const Parameter& parameter,
                         bool is_constant);
/// The same for a buffer that may alias others.
llvm::Value* opaque_capture(llvm::Function& entry, std::uint32_t number);
bool is_capture(const llvm::Value& object);

/// The number of elements of a parameter.
llvm::Value* count_of(llvm::IRBuilder<>& builder, std::uint32_t number);

/// If `object` is an argument's memory, returns that argument's number. Valid after
/// `bind_arguments`.
std::optional<std::uint32_t> argument_number(const llvm::Value& object);

/// Whether `object` is an argument's memory that the host can see too.
bool is_buffer(const llvm::Value* object);
/// Whether `object` is the tile memory that the collectives use.
bool is_scratch(const llvm::Value& object);
bool is_tile_memory(const llvm::Value& object);

}  // namespace weft::detail::frontend
