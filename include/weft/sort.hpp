// Stable sorts of a `Vec` or `Slice`. Numbers under `std::less` or `std::greater` are sorted by
// radix, with NaN as the greatest. Any other `less` must be a strict weak order. One that is found
// not to be, as `a < b` is on NaN, raises a `KernelFault`, and loses no element.
#pragma once

#include <functional>

#include <weft/detail/algorithms/merge_sort.hpp>
#include <weft/detail/algorithms/merge_sort_by_key.hpp>
#include <weft/detail/algorithms/radix_sort.hpp>
#include <weft/vec.hpp>

namespace weft {

template <detail::Writable Values, class Less = std::less<>,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void sort(Values&& v, Less less = {}) {
    using T = detail::ValueType<Values>;
    detail::require_function_object<Less>();
    detail::check_fresh("sort", v.range());
    if constexpr (detail::RadixOrder<T, Less>) {
        detail::radix_sort(v.range(), detail::key_order<T>(detail::Descending<Less, T>), v.size(),
                           detail::part(v.range(), 0, 0));
    } else {
        detail::merge_sort<Table>(detail::to_write(v), less);
    }
}

/// Sorts `keys`, and moves each of `values` with its key. Throws `InvalidArgument` if they
/// overlap, or differ in length or device.
template <detail::Writable Keys, detail::Writable Values, class Less = std::less<>,
          detail::KernelTable* Table = WEFT_DETAIL_THIS_TABLE>
void sort_by_key(Keys&& keys, Values&& values, Less less = {}) {
    using Key = detail::ValueType<Keys>;
    detail::require_function_object<Less>();
    detail::check_same_length("sort_by_key", keys.size(), values.size());
    detail::check_apart("sort_by_key", keys.range(), values.range());
    if constexpr (detail::RadixOrder<Key, Less>) {
        detail::radix_sort(keys.range(), detail::key_order<Key>(detail::Descending<Less, Key>),
                           keys.size(), values.range());
    } else {
        detail::merge_sort_by_key<Table>(detail::to_write(keys), detail::to_write(values), less);
    }
}

}  // namespace weft
