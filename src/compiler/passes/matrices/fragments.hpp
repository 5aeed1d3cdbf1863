// Emits the code that works on a thread's fragments: the arrays that hold its slots of each matrix.
#pragma once

#include <functional>
#include <map>

#include "compiler/passes/matrices/plan.hpp"

namespace weft::detail::ir {

struct Fragment {
    /// A local array, with the bits of an element in each word, row by row.
    std::uint32_t root;
    MatrixAttributes type;
};

/// A row's slot and a column's, or a row and a column.
using Place = std::array<Value, 2>;

class FragmentBuilder {
public:
    FragmentBuilder(Builder& builder, const MatrixPlan& matrix_plan)
        : b(builder), plan(matrix_plan) {}

    Fragment allocate(const MatrixAttributes& type) const;

    const AxisLayout& axis(unsigned which) const { return plan.layout.axes.at(which); }
    unsigned slots(const MatrixAttributes& type, unsigned which) const {
        return axis(which).slots(type.side(which));
    }
    Value index(const MatrixAttributes& type, unsigned which, Value slot) const {
        return axis(which).index(b, type.side(which), slot);
    }
    Place position(const MatrixAttributes& type, const Place& slot) const;

    Value get(const Fragment& from, const Place& slot) const;
    void set(const Fragment& to, const Place& slot, Value bits) const;
    void copy(const Fragment& to, const Fragment& from) const;

    /// A loop from 0 up to `count`, in steps of `step`.
    void count_to(unsigned count, unsigned step, Unroll unroll,
                  const std::function<void(Value)>& body) const;
    /// The same for a loop whose counter picks slots.
    void count_slots(unsigned count, unsigned step, const std::function<void(Value)>& body) const;
    /// Visits each row's slot, with every `width`th column's.
    void for_slots(const MatrixAttributes& type, unsigned width,
                   const std::function<void(const Place&)>& body) const;

    /// Runs `body` in just one of the threads that hold each element.
    void in_one_holder(const MatrixAttributes& type, const std::function<void()>& body) const;

    void barrier() const;

    /// Tile memory with room for `bytes`, in which threads exchange words of `word_bytes`. All
    /// operations share it, so each begins with a barrier.
    std::uint32_t exchange_memory(unsigned word_bytes, std::size_t bytes);

    /// The address of word `index` in an array.
    Address word_at(std::uint32_t root, Value index, unsigned word_bytes) const;

    Builder& b;
    const MatrixPlan& plan;
    /// The mode of the operation that is being lowered, which its barriers get.
    std::uint8_t barrier_mode = 0;

private:
    Address address(const Fragment& fragment, const Place& slot) const;

    std::map<unsigned, std::uint32_t> exchange_roots_;
};

}  // namespace weft::detail::ir
