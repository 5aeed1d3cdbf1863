// The same few kernels in each GPU's own language.
#pragma once

#include <string>

#include <weft/program.hpp>

namespace weft::test {

/// `mix(n, x, y, salt)` as in kernels.hpp, in tiles of 64. In GLSL its buffers are descriptors,
/// which Vulkan's synchronisation validation can see.
inline std::string raw_mix_source(Api api) {
    if (api == Api::vulkan) {
        return R"(#version 460
            layout(local_size_x = 64) in;
            layout(binding = 0) readonly buffer X { uint x[]; };
            layout(binding = 3) buffer Y { uint y[]; };
            layout(push_constant) uniform Arguments { uint n; uint salt; };
            void main() {
                uint i = gl_GlobalInvocationID.x;
                if (i < n) y[i] = y[i] * FACTOR + x[i] + salt;
            })";
    }
    if (api == Api::metal) {
        return R"(
            kernel void mix_words(constant uint& n [[buffer(0)]], const device uint* x [[buffer(1)]],
                                  device uint* y [[buffer(5)]], constant uint& salt [[buffer(30)]],
                                  uint i [[thread_position_in_grid]]) {
                if (i < n) y[i] = y[i] * FACTOR + x[i] + salt;
            })";
    }
    return R"(
        WEFT_KERNEL void mix_words(unsigned n, WEFT_GLOBAL const unsigned* x,
                                   WEFT_GLOBAL unsigned* y, unsigned salt) {
            size_t i = weft_position(0);
            if (i < n) y[i] = y[i] * FACTOR + x[i] + salt;
        })";
}

inline const ProgramOptions raw_mix_options{.defines = {{"FACTOR", "(30 + 1)"}}};

inline Program raw_mix(Device device) {
    return Program::from_source(device, raw_mix_source(device.api()), raw_mix_options);
}

}  // namespace weft::test
