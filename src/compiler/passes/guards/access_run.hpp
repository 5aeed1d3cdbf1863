// Accesses that one comparison guards. It compares an index with a length, since the byte offset of
// an index such as 2^62 wraps around to a small one.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/passes/guards/analyzed_kernel.hpp"

namespace weft::detail::ir {

/// Loads, or stores, of one root in straight code, whose offsets differ only by small constants.
/// With one guard around them all, they can still be merged.
struct AccessRun {
    /// `value >> shift` times `factor` units.
    struct Term {
        Value value;
        unsigned shift;
        std::int64_t factor;

        friend bool operator==(const Term&, const Term&) = default;
    };

    struct Member {
        Value access;
        /// In bytes, from the sum of the terms.
        std::int64_t start;
        /// The units that hold its first and last bytes, from the same sum.
        std::int64_t first;
        std::int64_t last;
    };

    std::int64_t first() const;
    std::int64_t last() const;

    /// What the index counts, in bytes: an element if the offsets allow it, and otherwise 1.
    std::uint32_t unit = 1;
    std::vector<Term> terms;
    std::vector<Member> members;
    /// Whether the root is long enough for its start to stand in for a bad index. Loads then need
    /// no branch.
    bool can_redirect = false;
};

/// Whether an access needs a test of its alignment. Only a cast can misalign one.
bool may_be_misaligned(const AnalyzedKernel& code, const Kernel& portable, Value access);

/// Puts each access that `needs_guard` in a run; in one of its own unless `joins` is set. Runs end
/// at the branches for which `needs_guard` holds, and go past the others.
std::vector<AccessRun> find_runs(const AnalyzedKernel& code, const Kernel& portable,
                                 const std::function<bool(Value)>& needs_guard, bool joins);

}  // namespace weft::detail::ir
