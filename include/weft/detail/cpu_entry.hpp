// The loops in which the cpu device calls a kernel, built by the user's own compiler.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/detail/kernel_site.hpp>
#include <weft/detail/signature.hpp>

namespace weft::detail {

template <class Callable, class Signature, class Numbers>
class CpuEntry;

template <class Callable, class Self, class... Slots, std::size_t... I>
class CpuEntry<Callable, Signature<Self, Slots...>, std::index_sequence<I...>> {
public:
    static void run(const CpuWork& work) {
        const auto* callable = static_cast<const Callable*>(work.data[sizeof...(Slots)]);
        if constexpr (std::is_same_v<Self, TileThread>) {
            const TileThread thread(work.extents, work.tile, work.tile_position, work.begin);
            *work.progress = thread.index();
            detail::call(*callable, thread,
                         Slots::bind(data<Slots>(work, I), work.counts[I], 0)...);
        } else {
            select(work.instruction_set)(work, callable, data<Slots>(work, I)...);
        }
    }

private:
    template <class Slot>
    static auto* data(const CpuWork& work, std::size_t number) {
        return static_cast<typename Slot::Data*>(work.data[number]);
    }

    // `work` is a copy, so that the compiler knows that the kernel's stores leave it alone.
    [[gnu::always_inline]] static void loop(const CpuWork work, const Callable* callable,
                                            typename Slots::Data*... data) {
        [[maybe_unused]] const std::size_t counts[] = {work.counts[I]..., 0};
        if constexpr (std::is_void_v<Self>) {
            for (std::size_t index = work.begin; index < work.end; ++index) {
                *work.progress = index;
                detail::call(*callable, Slots::bind(data, counts[I], index)...);
            }
        } else {
            const auto [width, height, depth] = work.extents;
            for (std::size_t row = work.begin / width; row * width < work.end; ++row) {
                const std::size_t start = row * width;
                const std::size_t first = work.begin > start ? work.begin - start : 0;
                const std::size_t last = work.end - start < width ? work.end - start : width;
                const std::size_t y = row % height;
                const std::size_t z = row / height;
                for (std::size_t x = first; x < last; ++x) {
                    const Thread thread(Place{{width, height, depth}, {x, y, z}, start + x});
                    *work.progress = start + x;
                    detail::call(*callable, thread, Slots::bind(data, counts[I], start + x)...);
                }
            }
        }
    }

    [[gnu::flatten]] static void baseline(const CpuWork& work, const Callable* callable,
                                          typename Slots::Data*... data) {
        loop(work, callable, data...);
    }

#ifdef __x86_64__
    // `__restrict` rather than `omp simd` lets these vectorise: that pragma would also promise
    // that lanes don't share the kernel's local arrays, which they do once it is inlined.

    [[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,popcnt")]] static void avx2(
        const CpuWork& work, const Callable* __restrict callable,
        typename Slots::Data* __restrict... data) {
        loop(work, callable, data...);
    }

    [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma,bmi,bmi2,popcnt")]]
    static void avx512(const CpuWork& work, const Callable* __restrict callable,
                       typename Slots::Data* __restrict... data) {
        loop(work, callable, data...);
    }
#endif

    static auto select([[maybe_unused]] InstructionSet instruction_set) {
#ifdef __x86_64__
        if (instruction_set != InstructionSet::baseline) {
            return instruction_set == InstructionSet::avx512 ? &avx512 : &avx2;
        }
#endif
        return &baseline;
    }
};

}  // namespace weft::detail
