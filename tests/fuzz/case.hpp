// How a generated file hands its kernels to the runner.
#pragma once

#include <cstddef>
#include <vector>

#include <weft/atomic.hpp>
#include <weft/launch.hpp>
#include <weft/vec.hpp>

#include "support.hpp"

namespace fuzz {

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
};

template <class T>
using HostVector = std::vector<T>;
using HostMemory = Memory<HostVector>;
using DeviceMemory = Memory<weft::Vec>;

using IndependentKernel = void(const weft::Thread&, const Settings&, Input, Words, Words, const u8&,
                               u16&, u64&);

struct Launcher {
    void (*launch)(const weft::Space&, DeviceMemory&);
    /// Null for a cooperative kernel, whose reference is the cpu device.
    IndependentKernel* native;
};

/// Makes a kernel the test `Random.<name>`.
bool add_case(const char* name, u64 seed, Launcher launcher, const weft::Space& space,
              const char* source);

template <auto Kernel>
void launch_independent(const weft::Space& space, DeviceMemory& m) {
    weft::launch<Kernel>(space, m.settings, m.input, m.scratch, m.totals, m.bytes, m.pairs,
                         m.results);
}

template <auto Kernel>
void launch_specialised(const weft::Space& space, DeviceMemory& m) {
    weft::launch<Kernel>(space, weft::constant(m.settings), m.input, m.scratch, m.totals, m.bytes,
                         m.pairs, m.results);
}

template <auto Kernel>
void launch_cooperative(const weft::Space& space, DeviceMemory& m) {
    const std::size_t threads = space.tile().x() * space.tile().y() * space.tile().z();
    weft::launch<Kernel>(space, m.settings, m.input, m.scratch, m.totals, m.results,
                         weft::tile_mem<u32>(5 * threads), weft::tile_mem<u64>(threads));
}

template <auto Kernel>
constexpr Launcher independent{launch_independent<Kernel>, Kernel};
template <auto Kernel>
constexpr Launcher specialised{launch_specialised<Kernel>, Kernel};
template <auto Kernel>
constexpr Launcher cooperative{launch_cooperative<Kernel>, nullptr};

}  // namespace fuzz
