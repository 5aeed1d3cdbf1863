// Emits the comparisons that guard a run of accesses, and the faults that they raise.
#pragma once

#include <functional>
#include <span>

#include "compiler/ir/report.hpp"
#include "compiler/passes/guards/access_run.hpp"

namespace weft::detail::ir {

/// Emits a block that raises faults if the condition holds, unless one for it has run already.
using FaultIf = std::function<void(Value condition, const std::function<void()>& raise)>;

class AccessGuard {
public:
    /// `b` has replayed `code` into `values`, up to the run's first access. `is_narrow` says that
    /// no root has more than 2^31 elements.
    AccessGuard(Builder& b, const AnalyzedKernel& code, const Kernel& portable,
                std::span<const Value> values, const AccessRun& run, bool is_narrow);

    /// Each returns whether the accesses may go ahead.
    Value check_bounds(const FaultIf& fault_if);
    Value check_alignment(const FaultIf& fault_if);

    /// The byte offset of the run's first unit if `allowed`, and otherwise that of the root's.
    Value redirected_start(Value allowed);

private:
    Value index_of(std::int64_t unit) { return b_.op_with(Op::add, base_, unit); }
    Value is_inside(std::int64_t first, std::int64_t last);
    void raise(Value access, std::string text, Value position, std::uint32_t element_size,
               Value length);
    void raise_overrun(const AccessRun::Member& member);

    Builder& b_;
    const AnalyzedKernel& code_;
    const AccessRun& run_;
    std::uint32_t root_;
    const Parameter* parameter_;
    RootDescription region_;
    /// The root's number of elements, unless that is constant.
    Value count_;
    Value offset_;
    /// The sum of the run's terms.
    Value base_;
    /// Whether the root has at most 2^31 units.
    bool is_narrow_;
};

}  // namespace weft::detail::ir
