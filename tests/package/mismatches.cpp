// Calls that must not compile. Each is refused with the one message that the comment above it
// is a part of; check_mismatches.py compiles them all at once.
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

using weft::launch;
using weft::TileMem;
using weft::TileThread;

// Each instance is a different kernel, since a compiler reports a fault in a template only once.
template <class... Parameters>
void kernel(Parameters...) {}

struct Named {
    void method() {}
};

struct Large {
    std::array<char, 65537> bytes;
    void operator()() const {}
};

#define EIGHT(x) x, x, x, x, x, x, x, x

void mismatches(weft::Vec<float>& floats, const weft::Vec<int>& constant, Large& large, int value) {
    // refused: element type differs
    launch<kernel<double&>>(1, floats);
    // refused: the buffer is const
    launch<kernel<int&>>(1, constant);
    // refused: in the host's memory; copy it
    launch<kernel<std::span<const float>>>(1, std::vector<float>(1));
    // refused: can't have a fixed extent
    launch<kernel<std::span<float, 4>>>(1, floats);
    // refused: a buffer binds to
    launch<kernel<float>>(1, floats);
    // refused: not per element
    launch<kernel<const TileThread&, float&>>(1, floats);
    // refused: see Array::view
    launch<kernel<weft::View<float, 1>>>(1, floats);

    // refused: a View parameter needs an Array
    launch<kernel<weft::View<int, 2>>>(1, value);
    // refused: needs a Vec or a Slice
    launch<kernel<int&>>(1, value);
    // refused: can't follow a host pointer
    launch<kernel<int*>>(1, &value);
    // refused: a constant must be trivially copyable
    launch<kernel<std::string>>(1, weft::Constant<std::string>{});
    // refused: does not convert
    launch<kernel<int>>(1, large);
    // refused: exactly type T
    launch<kernel<int>>(1, weft::Param<short>(1));
    // refused: limited to 64 KiB
    launch<kernel<const Large&>>(1, large);
    // refused: can't be an rvalue reference
    launch<kernel<int&&>>(1, value);

    // refused: binds to a TileMem<T> parameter
    launch<kernel<const TileThread&, std::span<int>>>(1, weft::tile_mem<int>(1));
    // refused: needs tile_mem<T>(count)
    launch<kernel<const TileThread&, TileMem<int>>>(1, weft::tile_mem<float>(1));
    // refused: takes const TileThread& first
    launch<kernel<TileMem<char>>>(1, weft::tile_mem<char>(1));

    // refused: too few arguments
    launch<kernel<int, int>>(1, value);
    // refused: too many arguments
    launch<kernel<short>>(1, value, value);
    // refused: at most 64 arguments
    launch<kernel<EIGHT(EIGHT(int)), int>>(1, EIGHT(EIGHT(0)), 0);
    // refused: take the thread as
    launch<kernel<weft::Thread&>>(1);
    // refused: this generic kernel
    launch(1, [](auto&, std::span<float>) {}, floats, floats, floats);

    // refused: launch a function as
    launch(1, &kernel<long>, value);
    // refused: a function object is limited
    launch(1, large);
    // refused: takes a free or static member function
    launch<&Named::method>(1);
}

void loops(weft::Vec<int>& ints) {
    // refused: one integer for each axis
    weft::parallel_for(weft::Range<2>({2, 2}), [](int) {});
    // refused: one integer for each axis
    weft::parallel_for(2, [](float) {});
    // refused: one integer for each axis
    (void)weft::parallel_reduce(2, 0, std::plus{}, [](int, int) { return 1; });
    // refused: write 0.0 in place of 0
    (void)weft::parallel_reduce(2, 0, std::plus{}, [](int i) { return i * 0.5; });
    // refused: write 0.0 in place of 0
    weft::parallel_reduce_into(ints, 2, 0, std::plus{}, [](int i) { return i * 0.5F; });
    // refused: the body must return
    (void)weft::parallel_reduce(2, 0, std::plus{}, [](int) {});
}

void truncations(weft::Vec<float>& floats, weft::Vec<int>& ints, weft::Vec<double>& doubles,
                 weft::Vec<unsigned>& words, weft::Vec<std::pair<float, int>>& pairs) {
    // refused: as in reduce(floats, 0.0f)
    (void)weft::reduce(floats, 0);
    // refused: would truncate these elements
    (void)weft::reduce(doubles, 0.0F);
    // refused: would truncate these elements
    (void)weft::reduce(words, 0);
    // refused: would truncate these elements
    (void)weft::reduce(pairs, std::pair(0, 0), [](auto a, auto) { return a; });
    // refused: would truncate these elements
    weft::reduce_into(words, floats, 0);
    // refused: would truncate these elements
    (void)weft::transform_reduce(ints, floats, 0);
    // refused: would truncate these elements
    (void)weft::transform_reduce(ints, 0L, std::plus{}, [](int x) { return x * 0.5; });
    // refused: the scan's output would truncate
    weft::inclusive_scan(floats, ints);
    // refused: would lose its fraction
    weft::exclusive_scan(ints, ints, 0.5);
    // refused: would lose its fraction
    weft::reduce_into(words, words, 0.5F);
    // refused: would lose its fraction
    (void)weft::histogram(ints, 10, -0.5, 10);
}
