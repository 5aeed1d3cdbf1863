// Compiles tile matrices for tensor cores, with no GPU, and checks their layouts against the tables
// of NVIDIA's "Parallel Thread Execution ISA".
#include <gmock/gmock.h>

#include <regex>

#include <weft/weft.hpp>

#include "backends/cuda/nvrtc.hpp"
#include "compiler/passes/matrices/staging.hpp"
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

template <auto Kernel = chain>
Source source_for(int capability, MatrixInstructions instructions) {
    DeviceInfo info{.name = "stand-in",
                    .api = Api::cuda,
                    .max_tile_size = 1024,
                    .tile_memory = 163 << 10,
                    .matrix_units = {true}};
    info.profile.matrix_instructions = instructions;
    const ir::Target target = codegen::cuda_target(capability);
    const auto source = std::make_shared<Source>();
    Device::set_current(stand_in(info, target, [=](const ir::DeviceProgram& program) {
        *source = source_of(program, target);
    }));
    launch<Kernel>(tiles(1), unset_array({128, 640}, DType::f16),
                   unset_array({640, 640}, DType::f16), unset_array({128, 64}));
    return *source;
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
    const auto [log, ptx] = compile(source_for(80, MatrixInstructions::mma_sync), 80);
    EXPECT_THAT(ptx, HasSubstr("mma.sync"));
    EXPECT_THAT(ptx, HasSubstr("cp.async.wait_group 1"));
    EXPECT_THAT(log, HasSubstr(" 0 bytes stack frame"));
}

TEST_F(TensorCores, MayStandUnderAConditionOnTheThread) {
    EXPECT_THAT(compile(source_for<conditional>(80, MatrixInstructions::mma_sync), 80).second,
                HasSubstr("mma.sync"));
}

// ptxas has messages from C7500 on for a `wgmma` that it must wait for, or run by itself.
TEST_F(TensorCores, OfHopperAreNotSerialised) {
    Source source = source_for(90, MatrixInstructions::wgmma);
    const auto [log, ptx] = compile(source, 90);
    EXPECT_THAT(ptx, HasSubstr("wgmma.mma_async"));
    EXPECT_THAT(ptx, HasSubstr("cp.async.wait_group 1"));
    EXPECT_THAT(log, HasSubstr(" 0 bytes stack frame"));
    EXPECT_THAT(log, Not(HasSubstr("(C75")));

    source.text = std::regex_replace(source.text, std::regex(R"(finish_wgmma<\d+>\(\w+\);)"), "");
    EXPECT_THAT(compile(source, 90).first, HasSubstr("(C75"));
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
                return ir::StagedFactor{0, b.u32(0), {16, columns}}.offset_of(
                    b, {b.u32(row), b.u32(byte / 2)});
            });
            ASSERT_EQ(actual, plain ^ (plain >> 7) % (pitch / 16) << 4)
                << columns << " columns, element " << n;
        }
    }
}

}  // namespace
}  // namespace weft::test
