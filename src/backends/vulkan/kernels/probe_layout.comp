// Reports which elements of a cooperative matrix each thread holds; see cooperative/shapes.hpp. An
// element's number lies in the low bits of a float near 1, which no driver would flush.
layout(local_size_x = THREADS) in;
layout(buffer_reference) buffer Report { u32 words[]; };
layout(push_constant) uniform Arguments { Report report; f32 samples[SAMPLES]; };

shared u32 singles[256];
shared u32 pairs[256];

#define PASTE(a, b) a##b
#define TYPE(name) PASTE(name, _t)
#define LENGTH(name) PASTE(length_, name)
#define ROUNDED(name, value) u32(PASTE(to_bits_, name)(PASTE(round_, name)(value)))
#define LOAD(name, start, pitch) cooperative_load(name, start, 0, pitch)
#define REPORT(name, matrix, index)                                   \
    report.words[next] = cooperative_get(name, matrix, index) & 255u; \
    next += THREADS;
#define REPORT_SUM(index) REPORT(SUMS, sums, index)
#define REPORT_FIRST(index) REPORT(FIRST, first, index)

void main() {
    for (u32 i = gl_LocalInvocationID.x; i < 256u; i += THREADS) {
        singles[i] = 0x3F800000u + i;
        pairs[i] = 0x3C013C00u + 0x20002u * i;
    }
    barrier();
    TYPE(SUMS) sums = LOAD(SUMS, singles[0], COLUMNS);
    TYPE(FIRST) first = LOAD(FIRST, pairs[0], DEPTH / 2u);
    if (gl_LocalInvocationID.x == 0u) {
        report.words[0] = LENGTH(SUMS)(sums);
        report.words[1] = LENGTH(FIRST)(first);
#if ROUNDS
        for (u32 i = 0u; i < SAMPLES; ++i) {
            report.words[2u + i] = ROUNDED(FIRST, samples[i]);
        }
#endif
    }
    u32 next = 2u + SAMPLES + gl_LocalInvocationID.x;
    EACH_SUM(REPORT_SUM)
    EACH_FIRST(REPORT_FIRST)
}
