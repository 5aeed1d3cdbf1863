// How a generated file hands its kernels to the runner.
#pragma once

#include <cstddef>
#include <span>
#include <variant>
#include <vector>

#include <weft/array.hpp>
#include <weft/atomic.hpp>
#include <weft/launch.hpp>
#include <weft/vec.hpp>

#include "bounds.hpp"
#include "host_thread.hpp"
#include "support.hpp"

namespace fuzz {

template <class T>
using HostVector = std::vector<T>;

/// An argument in the middle of a buffer, whose other elements no launch may touch.
template <template <class> class Container>
struct Fenced {
    std::variant<Container<u8>, Container<u16>, Container<u32>, Container<u64>, Container<Triple>>
        whole;
    std::size_t start = 0;
    std::size_t length = 0;
};

template <class T>
std::span<T> inside(Fenced<HostVector>& range) {
    return {std::get<HostVector<T>>(range.whole).data() + range.start, range.length};
}

template <class T>
weft::Slice<T> inside(Fenced<weft::Vec>& range) {
    return std::get<weft::Vec<T>>(range.whole).slice(range.start, range.length);
}

/// All that a kernel reads and writes, in containers of the host or of a device.
template <template <class> class Container>
struct Memory {
    Settings settings;
    Container<u32> input;
    Container<u8> bytes;
    /// The lower half has eight words for each thread; the upper is for exchanges within tiles.
    Container<u32> scratch;
    Container<u32> totals;
    Container<u16> pairs;
    Container<u64> results;
    /// These two, and the grid, are indexed with no care for their bounds.
    Fenced<Container> source;
    Fenced<Container> target;
    /// The grid is a view of `input`.
    std::size_t rows = 0;
    std::size_t columns = 0;
    enum class Layout : u8 { plain, transposed, mirrored } layout = Layout::plain;
};

using HostMemory = Memory<HostVector>;
using DeviceMemory = Memory<weft::Vec>;

Grid grid_of(HostMemory& memory);
weft::Array grid_of(DeviceMemory& memory);

struct Case {
    const char* name;
    u64 seed;
    /// That of the first launch. It has a tile if the kernel takes a `TileThread`.
    weft::Space space;
    std::size_t source_element_size;
    std::size_t target_element_size;
    /// Whether the kernel may make a mistake.
    bool is_careless;
    void (*launch)(const weft::Space&, DeviceMemory&);
    void (*call)(const HostThread&, HostMemory&);
    const char* text;
};

/// Makes a kernel the test `Random.<name>`.
bool add_case(const Case& kernel);

}  // namespace fuzz
