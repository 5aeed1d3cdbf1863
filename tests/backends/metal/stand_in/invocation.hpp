// What a compiled kernel and the stand-in tell each other. clang reads this too, with no headers.
#pragma once

namespace stand_in {

/// What the lanes of a SIMD group have given to one exchange.
struct Exchange {
    unsigned active;
    unsigned words[32][4];
};

struct Services {
    void (*barrier)();
    /// Waits for the other lanes that get to an exchange.
    const Exchange* (*exchange)(const void* bytes, unsigned count);
    /// Lets the tile's other threads run.
    void (*yield)();
    unsigned (*lane)();
};

struct Invocation {
    const Services* services;
    void* const* buffers;
    void* const* tile_memory;
    unsigned tile[3];
    unsigned tiles[3];
    unsigned tile_extent[3];
    unsigned local_index;
};

/// What reflection says of a binding's type.
struct TypeFacts {
    unsigned size;
    unsigned alignment;
    unsigned data_type;
};

}  // namespace stand_in
