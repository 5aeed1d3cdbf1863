// Hints for the compilers of kernels. They change a kernel's speed, but never its results.
#pragma once

#ifdef WEFT_DEVICE_PASS
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_GPU_KERNEL [[gnu::section("weft.gpu")]]
#else
/// Before a loop, asks a GPU's compiler to unroll it whole, if it knows the number of iterations.
/// A local array stays in registers only while every index into it is a constant.
#define WEFT_UNROLL
/// Before a kernel that is meant for GPUs, saves the time to build it for the cpu device. It still
/// runs there, in a slow interpreter.
#define WEFT_GPU_KERNEL
#endif
