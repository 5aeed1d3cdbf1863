// Instruments the undefined behaviour that LLVM would optimise away, so that the guards can still
// report it. LLVM deletes an access that it proves to be out of bounds, as in an unrolled loop that
// runs one step too far, and a division that it proves to be by zero. The JIT can guard only what
// is left, so these passes leave a marker in its place: a call that the optimiser must keep.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace weft::detail::frontend {

/// Puts a marker before each integer division whose divisor may be zero. It runs before any
/// optimisation, and the marker stays even if the division goes.
void instrument_divisions(llvm::Function& function);

// These two are passes. Each returns whether it changed anything.

/// Puts a marker on each load from a constant table. It runs before unrolling, which folds such
/// loads at once, whether or not they are in bounds.
bool instrument_table_reads(llvm::Function& function);

/// Replaces each access at a constant offset outside its object with a marker, and removes the
/// markers that are no longer needed. It runs before `sroa`, which would delete those accesses.
bool find_overruns(llvm::Function& function);

/// The message of a marker, whose one argument says whether the mistake is made. It is empty for
/// any other call.
llvm::StringRef mistake_message(const llvm::CallBase& call);

/// The size of an array's innermost elements, looking through structs that only wrap it; 0 for
/// any other type.
std::uint32_t element_size_of(llvm::Type* type, const llvm::DataLayout& layout);

}  // namespace weft::detail::frontend
