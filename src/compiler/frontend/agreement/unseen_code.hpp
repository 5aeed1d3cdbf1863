// Judges the conditionals in which clang could not follow the host compiler, as when g++'s branch
// uses one of its extensions. Host code may have those. A kernel must not depend on one, and since
// clang never saw the branch, that is decided from the text, on the safe side.
#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/agreement/conditionals.hpp"

namespace weft::detail::frontend {

/// Returns a disagreement for each such conditional that a kernel of `bitcode` may depend on.
std::vector<Disagreement> find_needed_unseen_code(const Conditionals& conditionals,
                                                  const std::string& bitcode);

}  // namespace weft::detail::frontend
