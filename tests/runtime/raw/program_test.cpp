#include <fstream>
#include <utility>

#include <weft/flow.hpp>
#include <weft/program.hpp>

#include "harness/fixtures.hpp"
#include "runtime/kernels.hpp"
#include "runtime/raw_sources.hpp"

#ifdef WEFT_HAS_FATBIN
#include "embedded/sample_fatbin.hpp"
#endif

namespace weft::test {
namespace {

using Words = std::vector<Word>;

class RawProgram : public testing::Test {
protected:
    void SetUp() override {
        if (device.api() == Api::cpu) {
            EXPECT_TRUE(throws<InvalidArgument>([&] { raw_mix(device); }, {"cpu device"}));
            GTEST_SKIP() << "the cpu device has no raw programs";
        }
    }

    void expect_mixes(const Program& program) {
        ASSERT_EQ(program.kernel_names(), std::vector{name});
        Vec<Word> y{10, 20, 30};
        program.launch(name, Space(3).tile(64), Word{3}, x, y, Word{5});
        EXPECT_EQ(y.to_vector(), (Words{316, 627, 938}));
    }

    const Device device = Device::current();
    const bool glsl = device.api() == Api::vulkan;
    const bool msl = device.api() == Api::metal;
    const std::string name = glsl ? "main" : "mix_words";
    const Vec<Word> x{1, 2, 3};
};

TEST_F(RawProgram, BuildsFromSourceFilesAndBinaries) {
    const Program program = raw_mix(device);
    expect_mixes(program);
    expect_mixes(Program::from_binary(device, program.binary()));

    const ScratchFolder folder;
    std::ofstream(folder.path() / "mix source.txt") << raw_mix_source(device.api());
    std::ofstream(folder.path() / "mix.bin") << program.binary();
    expect_mixes(Program::from_file(device, folder.path() / "mix source.txt", raw_mix_options));
    expect_mixes(Program::from_file(device, folder.path() / "mix.bin"));
    EXPECT_TRUE(throws<IoError>([&] { Program::from_file(device, "absent.cl"); }, {"absent.cl"}));
}

TEST_F(RawProgram, TakesAnySliceAndAParamInAFlow) {
    const Program program = raw_mix(device);
    Vec<Word> y(5);
    Param<Word> salt(0);
    const Flow flow = record([&] {
        program.launch(name, 2, Word{2}, x.slice(1, 2), y.slice(1, 2), salt);
        program.launch(name, 1, Word{0}, x.slice(0, 0), y.slice(0, 0), salt);
    });
    salt.set(100);
    flow.run();
    EXPECT_EQ(y.to_vector(), (Words{0, 102, 103, 0, 0}));
}

TEST_F(RawProgram, PassesStructsAndTileMemory) {
    struct Affine {
        Word scale;
        Word shift;
    };
    Vec y(iota<Word>(8));
    if (glsl) {
        Program::from_source(device, R"(#version 460
            #extension GL_EXT_buffer_reference : require
            layout(local_size_x_id = 0) in;
            layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
            struct Affine { uint scale; uint shift; };
            layout(push_constant) uniform Arguments { uint unused; Words y; Affine map; };
            shared uint held[4];
            void main() {
                held[gl_LocalInvocationID.x] = y.at[gl_GlobalInvocationID.x];
                barrier();
                y.at[gl_GlobalInvocationID.x] = held[3 - gl_LocalInvocationID.x] * map.scale + map.shift;
            })")
            .launch("main", Space(8).tile(4), Word{0}, y, Affine{10, 1});
    } else if (msl) {
        Program::from_source(device, R"(
            #include <metal_stdlib>
            struct Affine { uint scale, shift; };
            kernel void flip(threadgroup uint* held [[threadgroup(2)]], device uint* y [[buffer(0)]],
                             constant Affine& map [[buffer(1)]], uint i [[thread_position_in_grid]]) {
                held[i % 4] = y[i];
                metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
                y[i] = held[3 - i % 4] * map.scale + map.shift;
            })")
            .launch("flip", Space(8).tile(4), y, Affine{10, 1}, tile_mem<Word>(4));
    } else {
        Program::from_source(device, R"(
            typedef struct { unsigned scale, shift; } Affine;
            WEFT_KERNEL void flip(char unused, WEFT_GLOBAL unsigned* y, Affine map
                                  WEFT_TILE_MEM_PARAMETER(unsigned, held)) {
                WEFT_TILE_MEM(unsigned, held);
                held[weft_local(0)] = y[weft_position(0)];
                weft_sync();
                y[weft_position(0)] = held[3 - weft_local(0)] * map.scale + map.shift;
            })")
            .launch("flip", Space(8).tile(4), 'a', y, Affine{10, 1}, tile_mem<Word>(4));
    }
    EXPECT_EQ(y.to_vector(), (Words{31, 21, 11, 1, 71, 61, 51, 41}));
}

TEST_F(RawProgram, ChecksArgumentsAgainstTheSignature) {
    const Program program = raw_mix(device);
    Vec<Word> y(3);
    const Word n = 3;
    EXPECT_TRUE(throws<InvalidArgument>([&] { program.launch("absent", 3); }, {"absent", name}));
    EXPECT_TRUE(
        throws<InvalidArgument>([&] { program.launch(name, 3, n, x, y); }, {"takes 4", "got 3"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { program.launch(name, 3, y.size(), x, y, n); },
                                        {"argument 1", "8 bytes", "4 bytes"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { program.launch(name, 3, n, x, n, n); }, {"buffer"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { program.launch(name, 3, n, y, y, n); }, {"overlap"}));
    EXPECT_TRUE(throws<InvalidArgument>(
        [&] { program.launch(name, Space(3).tile(1 << 20), n, x, y, n); }, {"too large"}));
    EXPECT_TRUE(throws<InvalidArgument>(
        [&] { program.launch(name, Space(1, std::size_t{1} << 40), n, x, y, n); }, {"along y"}));
    EXPECT_EQ(y.to_vector(), Words(3));
}

TEST_F(RawProgram, RefusesANumberThatTheKernelWouldMisread) {
    const char* source = glsl  ? R"(#version 460
        layout(binding = 0) buffer Y { float y[]; };
        layout(push_constant) uniform Arguments { float scale; int count; uint step; };
        void main() { y[0] = scale * count + step; })"
                         : msl ? R"(
        kernel void mix_words(device float* y [[buffer(0)]], constant float& scale [[buffer(1)]],
                              constant int& count [[buffer(2)]], constant uint& step [[buffer(3)]]) {
            *y = scale * count + step;
        })"
                               : R"(
        typedef float real;
        typedef int count_t;
        WEFT_KERNEL void mix_words(WEFT_GLOBAL float* y, real scale, count_t count, unsigned step) {
            *y = scale * count + step;
        })";
    for (const char* from : {"the compiler", "the cache"}) {
        SCOPED_TRACE(from);
        const Program program = Program::from_source(device, source);
        Vec<float> y(1);
        const auto refuses = [&](const char* words, auto... values) {
            return throws<InvalidArgument>(
                [&] { program.launch(name, Space(1).tile(1), y, values...); }, {words});
        };
        EXPECT_TRUE(refuses("argument 2 is a signed integer", 2, 3, 4U));
        EXPECT_TRUE(refuses("argument 2 is a value of 8 bytes", 2.0, 3, 4U));
        EXPECT_TRUE(refuses("argument 3 is a floating-point", 2.0F, 3.0F, 4U));
        EXPECT_TRUE(refuses("argument 3 is a value of 8 bytes", 2.0F, std::int64_t{3}, 4U));
        // CUDA doesn't reveal which integers are signed.
        if (can_run(device.api() != Api::cuda, "the ranges of integers", "their signedness")) {
            EXPECT_TRUE(refuses("can't hold its value", 2.0F, 3'000'000'000U, 4U));
            EXPECT_TRUE(refuses("can't hold its value", 2.0F, 3, -4));
            EXPECT_TRUE(refuses("Param", 2.0F, 3, Param<int>(4)));
        }
        program.launch(name, Space(1).tile(1), y, 2.0F, 3U, 4);
        EXPECT_EQ(y.get(0), 10);
    }
}

TEST_F(RawProgram, TakesSourceWithAByteOrderMark) {
    const std::string mark = "\xEF\xBB\xBF";
    const std::string source = mark + raw_mix_source(device.api());
    const ScratchFolder folder;
    std::ofstream(folder.path() / "mix.txt") << source;
    expect_mixes(Program::from_source(device, source, raw_mix_options));
    expect_mixes(Program::from_file(device, folder.path() / "mix.txt", raw_mix_options));
    if (can_run(!glsl && !msl, "the included file", "a compiler that reads files")) {
        expect_mixes(Program::from_source(
            device, mark + "#include \"mix.txt\"",
            {.defines = raw_mix_options.defines, .options = {"-I" + folder.path().string()}}));
    }
    EXPECT_TRUE(throws<CompileError>(
        [&] { Program::from_source(device, std::string("\xFF\xFE#\0", 4)); }, {"UTF-16"}));
}

TEST_F(RawProgram, AFailedBuildCarriesTheLogEachTime) {
    for (int attempt = 0; attempt < 3; ++attempt) {
        EXPECT_TRUE(throws<CompileError>(
            [&] { Program::from_source(device, raw_mix_source(device.api())); }, {"FACTOR"}));
    }
    EXPECT_TRUE(throws<CompileError>([&] { Program::from_binary(device, "not a binary"); }));
    EXPECT_TRUE(throws<InvalidArgument>(
        [&] { Program::from_source(device, "", {.defines = {{"A", "1\n#error"}}}); },
        {"one line"}));
    if (can_run(device.api() != Api::opencl, "the truncated binary", "a known binary format")) {
        const std::string binary = raw_mix(device).binary();
        EXPECT_TRUE(throws<CompileError>(
            [&] { Program::from_binary(device, binary.substr(0, binary.size() / 8 * 4)); }));
    }
}

TEST_F(RawProgram, SeesAChangeInAnIncludedFile) {
    if (glsl || msl) {
        GTEST_SKIP() << "its compiler includes no files";
    }
    const ScratchFolder folder;
    const std::string header = folder.path() / "value.h";
    Vec<Word> y(1);
    for (const Word value : {1, 2}) {
        std::ofstream(header) << "#define VALUE " << value << '\n';
        Program::from_source(device,
                             "#include \"" + header +
                                 "\"\n"
                                 "WEFT_KERNEL void set(WEFT_GLOBAL unsigned* y) { *y = VALUE; }")
            .launch("set", 1, y);
        EXPECT_EQ(y.get(0), value);
    }
}

TEST_F(RawProgram, RefusesSharedArraysPastTheLimit) {
    if (!glsl) {
        GTEST_SKIP() << "the other APIs' compilers do";
    }
    const std::string pairs = std::to_string(device.info().tile_memory / 16 + 1);
    const Program program = Program::from_source(device, R"(#version 460
        struct Pair { vec2 first; uint second[2]; };
        shared Pair pairs[PAIRS];
        void main() { pairs[gl_WorkGroupID.x].second[0] = 1; })",
                                                 {.defines = {{"PAIRS", pairs}}});
    EXPECT_TRUE(throws<InvalidArgument>([&] { program.launch(name, 1); },
                                        {std::to_string(device.info().tile_memory + 16)}));
}

TEST_F(RawProgram, TakesAFatbin) {
#ifdef WEFT_HAS_FATBIN
    const std::string_view fatbin = detail::embedded::sample_fatbin();
    if (device.api() == Api::cuda) {
        Vec<Word> y(1);
        Program::from_binary(device, fatbin).launch("set<9u>", 1, y);
        EXPECT_EQ(y.get(0), 9);
        EXPECT_TRUE(throws<CompileError>(
            [&] { Program::from_binary(device, fatbin.substr(0, fatbin.size() / 2)); }, {"short"}));
        return;
    }
#endif
    GTEST_SKIP() << "it needs CUDA, and nvcc at build time";
}

TEST_F(RawProgram, TakesPtxAndCppNames) {
    if (device.api() != Api::cuda) {
        GTEST_SKIP() << "this is CUDA's alone";
    }
    const std::string source = "namespace a { __global__ void set(unsigned* y) { *y = 9; } }";
    const std::string ptx =
        Program::from_source(device, source, {.options = {"-arch=compute_75"}}).binary();
    ASSERT_NE(ptx.find(".entry"), std::string::npos);
    Vec<Word> y(1);
    Program::from_binary(device, ptx).launch("a::set", 1, y);
    EXPECT_EQ(y.get(0), 9);
}

}  // namespace
}  // namespace weft::test
