// A stable sort by a comparator: sort short runs, then merge neighbouring runs until one is left.
#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include <weft/detail/algorithms/merging.hpp>
#include <weft/detail/algorithms/tile_merging.hpp>

namespace weft::detail {

/// Sorts up to `most` elements at a time. Only the constructor allocates.
template <KernelTable* Table, class T, class Less>
class MergeSort {
public:
    MergeSort(Device device, std::size_t most, const Less& less)
        : less_(less),
          tiled_(fit_tiles<T> && prefers_tiles(device)),
          on_host_(device.info().profile.host),
          splits_(device, tiled_ ? divide_up(most, merge_block<T>) : 0) {}

    /// `spare` is as long as `values`, which is not empty. `marks` holds a cleared error mark for
    /// each of the two.
    void run(Items<T> values, Items<T> spare, Items<ErrorMark> marks) const {
        const std::size_t count = values.size();
        MergeBuffer from{values, marks.slice(0, 1)};
        MergeBuffer to{spare, marks.slice(1, 1)};
        // The last merge must write `values`. A copy afterwards would not do, since after an error
        // only the device knows which of the two is complete.
        if (std::bit_width((count - 1) / first_width()) % 2 != 0) {
            std::swap(from, to);
        }
        sort_short_runs(values, from);
        bool backwards = true;
        for (std::size_t width = first_width(); width < count; width *= 2) {
            merge(from, to, width, std::exchange(backwards, !backwards));
            std::swap(from, to);
        }
        launch_threads<Table, restore_runs<T>>(divide_up(count, restored_run), to.mark.read_only(),
                                               spare.read_only(), values);
    }

private:
    struct MergeBuffer {
        Items<T> elements;
        Items<ErrorMark> mark;
    };

    std::size_t first_width() const {
        if (tiled_) {
            return merge_block<T>;
        }
        return on_host_ ? 8 : 4;
    }

    /// `to` may be `values`.
    void sort_short_runs(Items<T> values, const MergeBuffer& to) const {
        const std::size_t runs = divide_up(values.size(), first_width());
        const Items<const T> source = source_for(values.read_only(), to.elements);
        const bool in_place = source.size() == 0;
        if constexpr (fit_tiles<T>) {
            if (tiled_) {
                launch_tiles<Table, sort_tiles<T, Less>>(
                    runs, source, to.elements, constant(in_place), to.mark, less_,
                    tile_mem<T>(merge_block<T> + 1), tile_mem<unsigned>(tile_threads));
                return;
            }
        }
        if (!in_place) {
            copy("sort", to.elements.range, values.range);
        }
        launch_threads<Table, sort_runs<T, Less>>(runs, to.elements, first_width(), less_);
    }

    void merge(const MergeBuffer& from, const MergeBuffer& to, std::size_t width,
               bool backwards) const {
        const Items<const T> in = from.elements.read_only();
        if constexpr (fit_tiles<T>) {
            if (tiled_) {
                const Items<std::size_t> splits =
                    splits_.slice(0, divide_up(in.size(), merge_block<T>));
                {
                    launch_threads<Table, find_merge_paths<T, Less>>(splits.size(), in, splits,
                                                                     width, less_);
                }
                launch_tiles<Table, merge_tiles<T, Less>>(
                    splits.size(), in, to.elements, from.mark, to.mark.read_only(),
                    splits.read_only(), width, backwards, less_, tile_mem<T>(merge_block<T> + 1),
                    tile_mem<unsigned>(tile_threads));
                return;
            }
        }
        const std::size_t grain = lesser(2 * width, on_host_ ? 4096 : 8);
        launch_threads<Table, merge_runs<T, Less>>(divide_up(in.size(), grain), in, to.elements,
                                                   from.mark, to.mark.read_only(), width, grain,
                                                   less_);
    }

    Less less_;
    bool tiled_;
    bool on_host_;
    Temporary<std::size_t> splits_;
};

template <KernelTable* Table, class T, class Less>
void merge_sort(Items<T> values, const Less& less) {
    if (values.size() < 2) {
        return;
    }
    const Device device = values.device();
    const Temporary<T> spare(device, values.size());
    const MergeSort<Table, T, Less> sort(device, values.size(), less);
    const OrderChecks checks(device, 2);

    change_at_once("sort", {values.range}, [&] {
        sort.run(values, spare.items(), checks.marks(0, 2));
        checks.run<Table>(values, {part(values.range, 0, 0)}, less);
    });
}

}  // namespace weft::detail
