// Compiles tile matrices for tensor cores, with no GPU, and checks their layouts against the tables
// of NVIDIA's "Parallel Thread Execution ISA".
#include <gmock/gmock.h>

#include <regex>

#include <weft/weft.hpp>

#include "backends/cuda/nvrtc.hpp"
#include "backends/vulkan/cooperative/shapes.hpp"
#include "compiler/passes/matrices/planning/staging.hpp"
#include "harness/library_work.hpp"
#include "harness/stand_in.hpp"

namespace weft::test {
namespace {

using namespace detail;
using testing::HasSubstr;
using testing::Not;

/// The second product takes its first factor from the threads' slots.
WEFT_GPU_KERNEL void chain(const TileThread& t, View<const half, 2> a, View<const half, 2> b,
                           View<float, 2> c) {
    TileMatrix<float, 128, 64> sum(t, 0);
    for (std::size_t k = 0; k < a.extent(1); k += 64) {
        const auto first =
            multiply_add(t.load<128, 64>(a, 0, k), t.load<64, 64>(b, 0, k).transpose(),
                         TileMatrix<float, 128, 64>(t, 0));
        sum = multiply_add(first.astype<half>(), t.load<64, 64>(b, k, 0), sum);
    }
    t.store(c, 0, 0, sum);
}

/// The guard of this condition keeps the tensor cores' vectors in variables.
WEFT_GPU_KERNEL void conditional(const TileThread& t, View<const half, 2> a, View<const half, 2> b,
                                 View<float, 2> c) {
    const auto left = t.load<64, 32>(a, 0, 0);
    const auto right = t.load<32, 32>(b, 0, 0);
    TileMatrix<float, 64, 32> sum(t, 0);
    if (t.local_index() < a.extent(1)) {
        sum = multiply_add(left, right, sum);
    }
    t.store(c, 0, 0, sum);
}

template <class T>
WEFT_GPU_KERNEL void product(const TileThread& t, View<const T, 2> a, View<const T, 2> b,
                             View<MatrixSum<T>, 2> c) {
    constexpr std::size_t depth = 128 / sizeof(T);
    TileMatrix<MatrixSum<T>, 64, 64> sum(t, 0);
    for (std::size_t k = 0; k < a.extent(1); k += depth) {
        sum = multiply_add(t.load<64, depth>(a, 0, k), t.load<64, depth>(b, 0, k).transpose(), sum);
    }
    t.store(c, 0, 0, sum);
}

/// The longest of the kernels that `work` launches on a GPU of compute capability 80 or 90.
Source source_for(int capability, const std::function<void()>& work) {
    DeviceInfo info{.name = "stand-in",
                    .api = Api::cuda,
                    .compute_units = 108,
                    .max_tile_size = 1024,
                    .tile_memory = (capability == 90 ? 227U : 163U) << 10,
                    .matrix_units = {true}};
    info.profile.matrix_instructions =
        capability == 90 ? MatrixInstructions::wgmma : MatrixInstructions::mma_sync;
    const ir::Target target = codegen::cuda_target(capability);
    const auto longest = std::make_shared<Source>();
    Device::set_current(stand_in(info, target, [=](const ir::DeviceProgram& program) {
        const Source source = source_of(program, target);
        *longest = source.text.size() > longest->text.size() ? source : *longest;
    }));
    work();
    return *longest;
}

template <auto Kernel, class T = half>
void launch_one_tile() {
    launch<Kernel>(tiles(1), unset_array({128, 640}, dtype_of<T>),
                   unset_array({640, 640}, dtype_of<T>),
                   unset_array({128, 64}, dtype_of<MatrixSum<T>>));
}

class TensorCores : public testing::Test {
protected:
    void SetUp() override {
        try {
            nvrtc_.emplace();
        } catch (const DeviceError& error) {
            GTEST_SKIP() << error.what();
        }
    }

    /// What NVRTC prints about a source, and its PTX.
    std::pair<std::string, std::string> compile(Source source, int capability) const {
        source.options.emplace_back("--ptxas-options=-v");
        std::string ptx;
        std::string log;
        nvrtc_.value().compile(source, {capability}, &ptx, &log);
        return {log, ptx};
    }

private:
    std::optional<cuda::Nvrtc> nvrtc_;
};

TEST_F(TensorCores, OfAmpereGetAPipelinedLoopInRegisters) {
    const auto [log, ptx] = compile(source_for(80, launch_one_tile<chain>), 80);
    EXPECT_THAT(ptx, HasSubstr("mma.sync"));
    EXPECT_THAT(ptx, HasSubstr("cp.async.wait_group 1"));
    EXPECT_THAT(log, HasSubstr(" 0 bytes stack frame"));
}

TEST_F(TensorCores, MayStandUnderAConditionOnTheThread) {
    EXPECT_THAT(compile(source_for(80, launch_one_tile<conditional>), 80).second,
                HasSubstr("mma.sync"));
}

// ptxas has messages from C7500 on for a `wgmma` that it must wait for, or run by itself.
TEST_F(TensorCores, OfHopperAreNotSerialised) {
    Source source = source_for(90, launch_one_tile<chain>);
    const auto [log, ptx] = compile(source, 90);
    EXPECT_THAT(ptx, HasSubstr("wgmma.mma_async"));
    EXPECT_THAT(ptx, HasSubstr("cp.async.bulk.tensor"));
    EXPECT_THAT(log, HasSubstr(" 0 bytes stack frame"));
    EXPECT_THAT(log, Not(HasSubstr("(C75")));

    source.text = std::regex_replace(source.text, std::regex(R"(wait_wgmma<\d+>\(\);)"), "");
    EXPECT_THAT(compile(source, 90).first, HasSubstr("(C75"));
}

TEST_F(TensorCores, TakeEveryElementType) {
    const auto check = [&]<class T>(T /*type*/, const char* on_ampere, const char* on_hopper) {
        for (const auto& [capability, instruction] : {std::pair(80, on_ampere), {90, on_hopper}}) {
            const auto [log, ptx] =
                compile(source_for(capability, launch_one_tile<product<T>, T>), capability);
            EXPECT_THAT(ptx, testing::ContainsRegex(instruction));
            EXPECT_THAT(log, AllOf(HasSubstr(" 0 bytes stack frame"), Not(HasSubstr("(C75"))));
        }
    };
    check(bfloat16{}, R"(\smma\.sync\S+bf16)", R"(wgmma\.mma_async\S+bf16)");
    check(std::int8_t{}, R"(\smma\.sync\S+s8)", R"(wgmma\.mma_async\S+s8)");
    check(double{}, R"(\smma\.sync\S+f64)", R"(\smma\.sync\S+f64)");
    const bool before = allow_tf32(true);
    check(float{}, R"(\smma\.sync\S+tf32)", R"(wgmma\.mma_async\S+tf32)");
    allow_tf32(before);
}

TEST_F(TensorCores, RunAttentionInRegisters) {
    const auto attend = [] {
        const Array heads = unset_array({4, 16, 1024, 128}, DType::bf16);
        nn::attention(heads, heads, heads, {.causal = true}).eval();
    };
    for (const auto& [capability, instruction] : {std::pair(80, "mma.sync"), {90, "wgmma.mma"}}) {
        const auto [log, ptx] = compile(source_for(capability, attend), capability);
        EXPECT_THAT(ptx, HasSubstr(instruction));
        EXPECT_THAT(log, AllOf(HasSubstr(" 0 bytes stack frame"), Not(HasSubstr("(C75"))));
    }
}

TEST_F(TensorCores, ConvolveSplitFloatsInRegisters) {
    const auto convolve = [] {
        nn::conv2d(unset_array({64, 64, 28, 28}), unset_array({128, 64, 3, 3})).eval();
    };
    const auto [log, ptx] = compile(source_for(90, convolve), 90);
    EXPECT_THAT(ptx, AllOf(HasSubstr("wgmma.mma"), HasSubstr("cp.async.bulk.tensor")));
    EXPECT_THAT(log, AllOf(HasSubstr(" 0 bytes stack frame"), Not(HasSubstr("(C75"))));
}

/// The number that `emit` computes in one thread.
unsigned in_thread(unsigned thread, const std::function<ir::Value(ir::Builder&)>& emit) {
    ir::Kernel kernel;
    ir::Builder builder(kernel);
    builder.op(ir::Op::output, emit(builder));
    rewrite(kernel, [&](ir::Builder& b, const ir::Instruction& in, ir::Value) {
        return in.op == ir::Op::builtin ? b.u32(thread) : b.emit(in);
    });
    return static_cast<unsigned>(kernel.code[kernel.code.back().operands[0]].immediate);
}

TEST(MatrixLayouts, AreThoseOfTheTensorCoresSums) {
    const auto [rows, columns] = ir::MatrixLayout::for_tensor_cores({4, 1}).axes;
    for (unsigned thread = 0; thread < 128; ++thread) {
        for (unsigned slot = 0; slot < 8; ++slot) {
            const auto index = [&](const ir::AxisLayout& axis) {
                return in_thread(thread,
                                 [&](ir::Builder& b) { return axis.index(b, 256, b.u32(slot)); });
            };
            EXPECT_EQ(index(rows),
                      slot / 2 * 64 + thread / 32 * 16 + slot % 2 * 8 + thread % 32 / 4);
            EXPECT_EQ(index(columns), slot / 2 * 8 + thread % 4 * 2 + slot % 2);
        }
    }
}

// The hardware flips bits 4 and up of an address by bits 7 and up: one, two or three of them.
TEST(MatrixLayouts, SwizzleAsTheTensorCoresDo) {
    for (const auto& [columns, pitch] :
         {std::pair<std::uint16_t, unsigned>{48, 32}, {96, 64}, {128, 128}}) {
        for (unsigned n = 0; n < 16U * columns; ++n) {
            const unsigned row = n / columns;
            const unsigned byte = n % columns * 2;
            const unsigned plain = byte / pitch * 16 * pitch + row * pitch + byte % pitch;
            const unsigned actual = in_thread(0, [&](ir::Builder& b) {
                const ir::FactorShape shape{
                    ir::FactorFormat::swizzled,
                    {.rows = 16, .columns = columns, .element = MatrixElement::f16}};
                return ir::StagedFactor{shape, 0, b.u32(0)}.offset_of(
                    b, {b.u32(row), b.u32(byte / 2)});
            });
            ASSERT_EQ(actual, plain ^ (plain >> 7) % (pitch / 16) << 4)
                << columns << " columns, element " << n;
        }
    }
}

/// Reads the probe's report of a driver whose `position(thread, element)` is a row and a column.
std::optional<ir::CooperativeShape> probed(unsigned side, unsigned threads, const auto& position) {
    ir::CooperativeShape shape{MatrixElement::f16, side, side, side};
    std::vector<std::uint32_t> report(vulkan::report_words(shape));
    const unsigned area = side * side;
    report[0] = area / threads;
    for (unsigned i = 0; i < area; ++i) {
        const auto [row, column] = position(i % threads, i / threads);
        report[report.size() - 2 * area + i] = row * side + column;
    }
    return vulkan::read_layout(shape, threads, report) ? std::optional(shape) : std::nullopt;
}

TEST(MatrixLayouts, OfCooperativeMatricesAreFound) {
    const auto check = [](unsigned side, unsigned threads, const auto& position) {
        const ir::CooperativeShape shape = probed(side, threads, position).value();
        const auto layout = ir::MatrixLayout::for_matrix_units(shape.lanes, {side, side}, {1, 1});
        for (unsigned i = 0; i < side * side; ++i) {
            const auto index = [&](unsigned axis) {
                return in_thread(i % threads, [&](ir::Builder& b) {
                    return layout.axes.at(axis).index(
                        b, side, b.u32(shape.sum_slots.at(i / threads).at(axis)));
                });
            };
            ASSERT_EQ(std::pair(index(0), index(1)), position(i % threads, i / threads));
        }
    };
    // Two of NVIDIA's 16 x 8 sums side by side.
    check(16, 32, [](unsigned thread, unsigned i) {
        return std::pair(thread / 4 + i / 2 % 2 * 8, thread % 4 * 2 + i % 2 + i / 4 * 8);
    });
    // AMD's RDNA 3, in both widths of wavefront.
    for (const unsigned threads : {32, 64}) {
        check(16, threads, [=](unsigned thread, unsigned i) {
            return std::pair(i * (threads / 16) + thread / 16, thread % 16);
        });
    }
    // A column for each lane.
    check(8, 8, [](unsigned thread, unsigned i) { return std::pair(i, thread); });
    // In a skewed layout no two threads agree on their slots.
    EXPECT_FALSE(probed(
        8, 8, [](unsigned thread, unsigned i) { return std::pair((i + thread) % 8, thread); }));
}

}  // namespace
}  // namespace weft::test
