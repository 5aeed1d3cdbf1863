// Apple doesn't promise which lane holds which element of a simdgroup_matrix. This loads matrices of
// their elements' numbers, and reports what each lane has of them.
#include <metal_stdlib>
using namespace metal;

template <typename T>
void report(threadgroup T* numbers, device float* found, uint lane) {
    numbers[lane] = T(float(lane));
    numbers[lane + 32] = T(float(lane + 32));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_matrix<T, 8, 8> matrix;
    simdgroup_load(matrix, numbers, 8);
    found[2 * lane] = float(matrix.thread_elements()[0]);
    found[2 * lane + 1] = float(matrix.thread_elements()[1]);
}

struct Arguments {
    device float* found;
};

kernel void probe(constant Arguments& arguments [[buffer(0)]],
                  uint lane [[thread_index_in_threadgroup]]) {
    threadgroup float floats[64];
    threadgroup half halves[64];
    threadgroup bfloat bfloats[64];
    report(floats, arguments.found, lane);
    report(halves, arguments.found + 64, lane);
    report(bfloats, arguments.found + 128, lane);
}
