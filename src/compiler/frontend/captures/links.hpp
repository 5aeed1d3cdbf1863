// Replaces each read of a reference or a handle, in an object of the host's, by what it leads to.
// The first two run between the optimiser's passes, and return whether they changed anything.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/frontend/captures/capture_table.hpp"

namespace weft::detail::frontend {

/// For the reads at fixed places, and the calls of `TileThread::memory`.
bool resolve_fixed_links(llvm::Function& entry, CaptureTable& captures);

/// Cuts each `memcpy` from a fixed place around the links that it copies, and stores those itself.
bool resolve_copied_links(llvm::Function& entry, CaptureTable& captures);

/// For the reads that are left in the optimised kernel, such as `fields[k]` or `(c ? a : b)`. Each
/// becomes a choice among the links that it may mean.
void resolve_chosen_links(llvm::Function& entry, CaptureTable& captures);

/// A byte of one of the host's objects.
struct HostPlace {
    std::uint32_t object;
    std::int64_t offset;
};

std::optional<HostPlace> fixed_place(const llvm::Value& pointer, const CaptureTable& captures,
                                     const llvm::DataLayout& layout);

}  // namespace weft::detail::frontend
