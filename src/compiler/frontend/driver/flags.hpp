// What each of the host compiler's flags means for kernels. None is dropped unless it is known to
// be harmless. The macros that a flag defines need no care here: agreement/conditionals.hpp
// follows the host compiler in those.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/driver/host_compiler.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

struct ClangFlags {
    /// What clang must be given to see the source as the host compiler does.
    Command words;
    ir::FloatMode float_mode = ir::FloatMode::contract;
    /// The folders that `-isystem` names.
    std::vector<std::string> system_folders;
    /// The flags that may change what a kernel means, and that clang lacks.
    std::vector<std::string> refused;
};

/// A flag that is in none of weftc's lists is dropped if g++ counts it among its optimisations,
/// passed on if `clang` knows it, and otherwise refused.
ClangFlags translate_flags(const HostCompiler& host, const std::string& clang);

}  // namespace weft::detail::frontend
