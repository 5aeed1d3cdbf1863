// A launch passes its arguments as bytes, so clang must put each member where the host compiler
// does. They differ in when they use a base's tail padding, and in which members of a packed struct
// they pack. Wherever C's rule alone doesn't fix a layout, the host compiler is asked for its own.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <string>
#include <vector>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/driver/clang.hpp"
#include "compiler/frontend/types/type_layout.hpp"

namespace weft::detail::frontend {

/// Compares the layouts of the `shared` types of `bitcode`. Where they differ, it tells `clang` the
/// host compiler's, and makes both anew. Returns a disagreement for each type that still differs.
std::vector<Disagreement> match_layouts(llvm::function_ref<const SharedTypes&()> ask_host,
                                        Clang& clang, const SourceFiles& sources,
                                        std::string& bitcode, SharedTypes& shared);

/// Whether the host compiler takes the source, and finds no launch in it.
bool launches_nothing(const HostCompiler& host);

}  // namespace weft::detail::frontend
