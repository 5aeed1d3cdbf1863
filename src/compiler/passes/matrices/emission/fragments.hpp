// Emits the code that works on a thread's fragments: the arrays that hold its slots of each matrix.
#pragma once

#include <functional>
#include <map>
#include <variant>

#include "compiler/passes/matrices/planning/plan.hpp"

namespace weft::detail::ir {

struct Fragment {
    /// A local array, with the bits of an element in each word, row by row.
    std::uint32_t root;
    MatrixAttributes type;
    /// Whether the words are floats, which are yet to be rounded; see rounding.hpp.
    bool is_unrounded;
};

using Factor = std::variant<Fragment, StagedFactor>;

class FragmentBuilder {
public:
    /// `builder` is at the start of its kernel.
    FragmentBuilder(Builder& builder, const MatrixPlan& matrix_plan, bool has_short_spans);

    Fragment allocate(const MatrixAttributes& type, bool is_unrounded) const;

    const AxisLayout& axis(unsigned which) const { return plan.layout.axes.at(which); }
    AxisLayout axis(const MatrixAttributes& type, unsigned which) const {
        return axis(which).fitted(type.side(which));
    }
    unsigned slots(const MatrixAttributes& type, unsigned which) const {
        return axis(which).slots(type.side(which));
    }
    Value index(const MatrixAttributes& type, unsigned which, Value slot) const {
        return axis(type, which).index(b, type.side(which), slot);
    }
    Place position(const MatrixAttributes& type, const Place& slot) const;

    Value get(const Fragment& from, const Place& slot) const;
    /// The bits of `count` slots along a row, end to end. They fill at most a word, or are one.
    Value get_run(const Fragment& from, const Place& slot, unsigned count) const;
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
    /// The barrier after which products may read what the tile has written to tile memory.
    void publish_factors() const;

    /// `bits` from the thread whose index differs from this one's in the bits of `mask`.
    Value shuffle_xor(Value bits, unsigned mask) const;

    /// Tile memory with room for `bytes`, in which threads exchange words of `word_bytes`. All
    /// operations share it, so each begins with a barrier.
    std::uint32_t exchange_memory(unsigned word_bytes, std::size_t bytes);

    /// The same for the factors that pass from slots to matrix units.
    std::uint32_t factor_memory(std::size_t bytes);

    /// The address of word `index` in an array.
    Address word_at(std::uint32_t root, Value index, unsigned word_bytes) const;

    Builder& b;
    const MatrixPlan& plan;
    /// Whether 32 bits hold any index into a span.
    const bool is_narrow;
    /// The mode of the operation that is being lowered, which its barriers get.
    std::uint8_t barrier_mode = 0;
    /// On Hopper, the number of this thread's subgroup.
    Value subgroup = no_value;

private:
    Address address(const Fragment& fragment, const Place& slot) const;

    std::uint32_t shared_root(unsigned key, unsigned alignment, std::size_t bytes);

    std::map<unsigned, std::uint32_t> shared_roots_;
};

}  // namespace weft::detail::ir
