// Moves matrices between views and fragments.
#pragma once

#include "compiler/passes/matrices/emission/fragments.hpp"

namespace weft::detail::ir {

/// The part of a view that a `matrix_load` or a `matrix_store` covers.
class ViewWindow {
public:
    /// `emit` gives the builder's value for one of `kernel`'s.
    ViewWindow(const FragmentBuilder& f, const Kernel& kernel, const Instruction& access,
               const std::function<Value(Value)>& emit);

    ViewWindow transposed() const;

    /// Whether one of the matrix's rows or columns lies within the view, and how many from it on
    /// do.
    Value has_line(unsigned axis, Value index) const;
    Value lines_from(unsigned axis, Value index) const;
    Value contains(const Place& position) const;
    /// Whether all of the matrix does.
    Value is_whole() const;
    /// Whether each row's elements are neighbours, and start at a multiple of `bytes`.
    Value has_dense_rows(unsigned bytes) const;

    /// The bytes from row to row.
    Value pitch() const { return b_->op_with(Op::mul, axes_[0].stride, size_of(type.element)); }

    /// An element's offset in the root. With `dense`, the rows are known to be so. If it is given,
    /// the element lies `further` rows on, which is added last.
    Value offset_of(const Place& position, bool dense, Value further = no_value) const;

    /// An element's bits, or 0 outside the view.
    Value read(const Place& position) const;
    void write(const Place& position, Value bits) const;

    /// The coordinates of the first row's `column` in a `TensorMapSource`, as a vector.
    Value tensor_coordinates(unsigned column) const;

    std::uint32_t root;
    MatrixAttributes type;

private:
    struct Axis {
        Value stride;
        Value extent;
        Value corner;
    };

    Value line(unsigned axis, Value index) const;

    Builder* b_;
    /// The type in which indices are computed.
    Type index_;
    Value origin_;
    std::array<Axis, 2> axes_{};
};

/// `locate(is_users)` sets the location of the accesses that follow: the user's get guards.
void load_slots(const FragmentBuilder& f, const ViewWindow& from, const Fragment& to,
                const std::function<void(bool)>& locate);
void store_slots(const FragmentBuilder& f, const ViewWindow& to, const Fragment& from,
                 const std::function<void(bool)>& locate);

}  // namespace weft::detail::ir
