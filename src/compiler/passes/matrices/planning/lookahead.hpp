// Works out what a load in a loop will be given some iterations later, so that it can start early.
// That may be past the loop's end, which does no harm, since a load keeps within its view.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

/// The loop around a `matrix_load`, if its view stays the same there, its corner follows from
/// counters with constant steps, and nothing in the loop could change what it reads.
std::optional<Value> loop_that_can_prefetch(const Kernel& kernel, Value load);

bool lies_in_loop(const Kernel& kernel, Value place);

/// Whether an iteration of a loop may end it before it has run all its products.
bool may_skip_products(const Kernel& kernel, Value loop);

/// Whether the `if` at `place` leaves the loop around it whenever its condition holds.
bool is_exit(const Kernel& kernel, std::span<const std::size_t> ends, Value place);

/// Visits the start and the end of each instruction or block that lies directly in a loop's body.
void for_statements(const Kernel& kernel, std::span<const std::size_t> ends, Value loop,
                    const std::function<void(Value begin, Value end)>& visit);

/// Emits values of such a loop's body, just before the loop or at the start of an iteration.
class Lookahead {
public:
    /// `emitted` has the builder's value for each of `kernel`'s that comes before the loop.
    Lookahead(Builder& builder, const Kernel& kernel, std::span<const Value> emitted, Value loop,
              unsigned iterations)
        : b_(&builder), kernel_(&kernel), emitted_(emitted), loop_(loop), iterations_(iterations) {}

    Value operator()(Value value);

private:
    Builder* b_;
    const Kernel* kernel_;
    std::span<const Value> emitted_;
    Value loop_;
    unsigned iterations_;
    std::map<Value, Value> known_;
};

}  // namespace weft::detail::ir
