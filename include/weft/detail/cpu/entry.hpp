// How the cpu device calls the code that `weftc` prints for a kernel. Every source with kernels has
// a table that includes this, so it uses no header that is slow to read.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::detail {

/// The threads that run together in the lanes of a vector. They are neighbours in a row of a tile.
struct CpuGang {
    /// The first thread's position in its tile, and its `local_index()`.
    std::uint32_t position[3];
    std::uint32_t local_index;
    /// The number of its row in the tile, counted over y and z.
    std::uint32_t row;
    /// A bit for each lane that holds a thread.
    std::uint32_t lanes;
};

/// A share of a launch, for one of the host's threads.
struct CpuWork {
    std::size_t extents[3];
    std::size_t tile[3];
    /// The numbers of the threads to run, or for a `TileThread` kernel those of the tiles.
    std::size_t begin;
    std::size_t end;
    /// For each parameter, its buffer, tile memory or value, and its number of elements.
    void* const* data;
    const std::size_t* counts;
    /// For each root of the portable IR, its bytes if it is a constant table.
    const void* const* tables;
    /// Prints a message of the portable IR, which `kernel` points to.
    void (*print)(const void* kernel, std::uint32_t message, const std::uint64_t* arguments);
    const void* kernel;
    /// 0, though no optimiser can tell.
    std::uint32_t zero;

    // The rest serve `TileThread` kernels.
    std::uint32_t gang_count;
    const CpuGang* gangs;
    /// `CpuEntry::state_bytes` for each gang.
    void* states;
    /// 8 bytes for each thread of the tile, for the collectives.
    void* scratch;
};

/// The parts of an `ir::Message` that describe a fault.
struct CpuMessage {
    const char* text;
    const char* location;
    std::uint32_t element_size;
};

struct CpuFault {
    /// Null unless a thread has faulted.
    const CpuMessage* message;
    /// The thread's `index()`. In a `TileThread` kernel, threads are counted tile by tile instead.
    std::uint64_t thread;
    std::uint64_t details[2];
};

/// One kernel, for one instruction set.
struct CpuEntry {
    /// It returns at the first fault. It is null if this version was not worth building.
    void (*run)(const CpuWork&, CpuFault&);
    /// The number of threads in a gang.
    std::uint32_t lanes;
    /// What a gang keeps while it waits at a barrier.
    std::size_t state_bytes;
    /// The tile memory that its tile matrices need.
    std::size_t scratch_bytes;
};

/// The kernel with its guards, and without them.
struct CpuEntries {
    CpuEntry guarded;
    CpuEntry unchecked;
};

/// The narrow vectors are AVX2's or NEON's, and the wide ones AVX-512's.
enum class InstructionSet : std::uint8_t { baseline, narrow, wide };
inline constexpr std::size_t instruction_sets = 3;

}  // namespace weft::detail
