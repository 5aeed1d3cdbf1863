// Copies and fills are dispatches, so that they share an encoder, and its barriers, with kernels.
#include <metal_stdlib>
using namespace metal;

struct Transfer {
    device uchar* to;
    // Null for a fill.
    const device uchar* from;
    uint bytes;
    uint word;
};

// A thread has 16 bytes.
kernel void transfer(constant Transfer& work [[buffer(0)]], uint index [[thread_position_in_grid]]) {
    const uint first = 16 * index;
    if (first >= work.bytes) {
        return;
    }
    const uint count = min(work.bytes - first, 16u);
    device uchar* to = work.to + first;
    if (count == 16 && (ulong(work.to) | ulong(work.from)) % 16 == 0) {
        *(device uint4*)to =
            work.from != nullptr ? *(const device uint4*)(work.from + first) : uint4(work.word);
        return;
    }
    for (uint i = 0; i < count; ++i) {
        to[i] = work.from != nullptr ? work.from[first + i] : uchar(work.word >> (i % 4 * 8));
    }
}
