// scripts/platforms runs this first, to be sure that its device is the one that it means to test.
#include <cstdlib>

#include <weft/weft.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

std::string disguise() {
    const char* const name = std::getenv("WEFT_TEST_DISGUISE");
    return name != nullptr ? name : "";
}

TEST(Platform, HasTheExpectedSubgroups) {
    const std::uint64_t lanes = number_in_variable("WEFT_TEST_LANES");
    if (lanes == 0) {
        GTEST_SKIP() << "WEFT_TEST_LANES is not set";
    }
    EXPECT_EQ(Device::current().info().subgroup_size, lanes);
}

TEST(Platform, HasCooperativeMatrices) {
    if (number_in_variable("WEFT_TEST_COOPERATIVE") == 0) {
        GTEST_SKIP() << "WEFT_TEST_COOPERATIVE is not set";
    }
    // It fuses only if it runs on them.
    const Array x = ones({64, 64}, DType::f16).eval();
    profile::enable();
    (matmul(x, x) + x).eval();
    profile::enable(false);
    EXPECT_EQ(profile::report().size(), 1);
}

TEST(Platform, IsMinimal) {
    if (disguise() != "minimal") {
        GTEST_SKIP() << "the device has no such disguise";
    }
    const DeviceInfo& info = Device::current().info();
    EXPECT_EQ(info.max_tile_size, 128);
    EXPECT_EQ(info.tile_memory, 16 << 10);
    // OpenCL has no device without small integers.
    EXPECT_EQ(info.features & ~(1U << static_cast<unsigned>(Feature::small_integers)), 0);
    EXPECT_EQ(info.has(Feature::small_integers), info.api == Api::opencl);
}

TEST(Platform, DividesLoosely) {
    if (disguise().empty() || Device::current().api() != Api::vulkan) {
        GTEST_SKIP() << "only Vulkan's disguises do";
    }
    const Program program = Program::from_source(Device::current(), R"(#version 460
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Numbers { float x[]; };
        void main() { precise float quotient = x[0] / x[1]; x[0] = quotient; })");
    Vec<float> numbers{41, 41};
    program.launch("main", 1, numbers);
    EXPECT_EQ(numbers.get(0), 1 - 0x1p-24F);
}

TEST(Platform, KeepsOneVectorInSeveralBuffers) {
    if (disguise() != "minimal" || Device::current().api() != Api::vulkan) {
        GTEST_SKIP() << "only that disguise has a small maxBufferSize";
    }
    constexpr std::size_t seam = (1 << 30) / sizeof(int);
    auto all = Vec<int>::uninitialized(seam + 1000);
    const Slice<int> across = all.slice(seam - 3, 6);
    across.fill(7);
    across.slice(2, 2).copy_from({1, 2});
    EXPECT_EQ(across.to_vector(), (std::vector{7, 7, 1, 2, 7, 7}));
    EXPECT_EQ(reduce(across, 0), 31);
    EXPECT_TRUE(throws<InvalidArgument>([&] { (void)across.native(); }, {"maxBufferSize"}));
    EXPECT_NE(all.slice(seam, 1).native().handle, all.slice(0, 1).native().handle);
}

}  // namespace
}  // namespace weft::test
