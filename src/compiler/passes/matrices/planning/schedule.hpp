// A `wgmma` runs on while its threads do other work. In a loop that the copy engine feeds, this
// finds the latest places at which the threads must wait for each product, which may be in the next
// iteration. Products end in the order in which they started.
#pragma once

#include "compiler/passes/matrices/planning/plan.hpp"
#include "compiler/passes/matrices/planning/storage.hpp"

namespace weft::detail::ir {

struct RunningProduct {
    Value product;
    /// The array that has its sums by now. A move gives them to another without reading them.
    std::uint32_t sums;
    bool is_from_last_iteration = false;
    /// Once it has ended: whether a later product still adds to the same sums.
    bool is_overtaken = false;
};

struct ProductWait {
    /// It comes before this instruction.
    Value place;
    /// How many later products may still run.
    unsigned pending;
    std::vector<RunningProduct> ended;
};

struct ProductSchedule {
    ProductSchedule(const Kernel& kernel, const MatrixPlan& plan, const MatrixStorage& storage,
                    Value loop);

    /// The products that are not waited for at once.
    std::set<Value> left_running;
    /// Those of them that add to sums which an earlier one may still be working on.
    std::set<Value> chained;
    /// In the order of their places.
    std::vector<ProductWait> waits;
};

}  // namespace weft::detail::ir
