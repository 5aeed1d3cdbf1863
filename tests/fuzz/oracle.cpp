#include "oracle.hpp"

#include <algorithm>

namespace fuzz {
namespace {

/// The calls in progress, to which the functions of bounds.hpp report.
struct Watch {
    Expectation* expected = nullptr;
    const void* source = nullptr;
    const void* target = nullptr;
};

Watch watch;

const void* first_element(const Fenced<HostVector>& range) {
    return std::visit([&](const auto& whole) -> const void* { return &whole[range.start]; },
                      range.whole);
}

bool note_mistake(Outcome outcome) {
    if (watch.expected->outcome == Outcome::results) {
        watch.expected->outcome = outcome;
    }
    return false;
}

void note_need(std::size_t which, u64 index) {
    std::size_t& needed = watch.expected->needed.at(which);
    needed = std::max<std::size_t>(needed, index + 1);
}

}  // namespace

bool note_access(const void* range, std::size_t length, std::size_t element_size, u64 index) {
    if (index >= length) {
        // docs/debugging.md allows a pointer as few as 48 bits.
        constexpr u64 far = u64{1} << 40;
        const u64 end = (index + 1) * element_size % (u64{1} << 48);
        const bool may_wrap = index + far > 2 * far && end < (length + 1) * element_size;
        return note_mistake(may_wrap ? Outcome::either : Outcome::fault);
    }
    if (range == watch.source || range == watch.target) {
        note_need(range == watch.source ? 0 : 1, index);
    }
    return true;
}

bool note_cell(const Grid& grid, u64 row, u64 column) {
    if (row >= grid.extent(0) || column >= grid.extent(1)) {
        return note_mistake(Outcome::fault);
    }
    note_need(2, row);
    note_need(3, column);
    return true;
}

bool note_divisor(bool is_zero) { return !is_zero || note_mistake(Outcome::fault); }

Expectation call_directly(const Case& kernel, const weft::Space& space, const HostMemory& memory) {
    Expectation expected{.memory = memory};
    HostMemory& changed = expected.memory;
    watch = {&expected, first_element(changed.source), first_element(changed.target)};
    for_each_thread(space, [&](const HostThread& thread) { kernel.call(thread, changed); });
    watch = {};
    return expected;
}

}  // namespace fuzz
