// The flow variables of `Field`.
#include <fmt/format.h>

#include <weft/detail/field_state.hpp>

#include "runtime/flow/recording/variable_of.hpp"

namespace weft::detail {

template <>
struct StateTraits<FieldState> {
    static HandleContent content(const FieldState& state) {
        return {state.buffer, {state.buffer.range().bytes, layout_of(state)}};
    }

    static FieldState from(const HandleContent& content) {
        return with_layout(*content.memory, content.form.layout);
    }

    static FieldState through(FieldState state, std::uint64_t origin) {
        BufferRange range = state.buffer.range();
        range.origin = origin;
        state.buffer = Buffer(range);
        return state;
    }

    /// A field must go on sharing its elements with its copies.
    static std::optional<FieldState> laid_out_like(const FieldState& /*state*/,
                                                   const FieldState& /*model*/) {
        return std::nullopt;
    }

    static std::string describe(const FieldState& state) {
        const Layout layout = layout_of(state);
        return fmt::format("a Field with extents {} and strides ({})", to_string(layout.shape),
                           fmt::join(layout.strides, ", "));
    }

    static const Storage* sole_storage(const FieldState& state) {
        return state.buffer.range().storage;
    }
};

template class Handle<FieldState>;

}  // namespace weft::detail
