// Gives the library's kernels to the compilers of GPUs that are not here. scripts/platforms fetches
// those, and runs one test at a time.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <regex>

#include "backends/cuda/nvrtc.hpp"
#include "backends/vulkan/shader.hpp"
#include "backends/vulkan/spirv/glsl.hpp"
#include "harness/fixtures.hpp"
#include "harness/library_work.hpp"
#include "harness/stand_in.hpp"
#include "platforms/fake_opencl.hpp"
#include "support/files.hpp"

namespace weft::test {
namespace {

using namespace detail;

using CompileText = std::function<void(const ir::DeviceProgram&, const std::string& text)>;

void compile_library(const DeviceInfo& info, const ir::Target& target, const CompileText& compile) {
    std::size_t count = 0;
    Device::set_current(stand_in(info, target, [&](const ir::DeviceProgram& program) {
        compile(program, codegen::print(program, target));
        ++count;
    }));
    launch_array_kernels();
    launch_algorithm_kernels();
    launch_primitive_kernels();
    std::printf("%s: %zu kernels\n", info.name.c_str(), count);
    EXPECT_GT(count, 80);
}

void compile_for_nvidia(const cuda::Nvrtc& nvrtc, int capability) {
    const DeviceInfo info{.name = fmt::format("sm_{}", capability),
                          .vendor = Vendor::nvidia,
                          .api = Api::cuda,
                          .compute_units = 28,
                          .max_tile_size = 1024,
                          .tile_memory = 48 << 10};
    compile_library(info, codegen::cuda_target(capability),
                    [&](const ir::DeviceProgram& program, const std::string& text) {
                        const Source source{.name = program.kernel.name,
                                            .text = text,
                                            .float_mode = program.kernel.float_mode};
                        EXPECT_TRUE(nvrtc.compile(source, {capability}).starts_with("\177ELF"));
                    });
}

TEST(Nvrtc, TheNewestThatServesIsChosen) {
    const auto major_for = [](cuda::GpuNeeds needs) { return cuda::Nvrtc(needs).version()[0]; };
    EXPECT_EQ(major_for({13, 90}), 13);
    EXPECT_EQ(major_for({12, 90}), 12);
    EXPECT_EQ(major_for({13, 61}), 12);
    EXPECT_TRUE(throws<DeviceError>([&] { major_for({11, 61}); }, {"driver is for CUDA 11"}));
}

TEST(Nvrtc, Version12BuildsForPascal) { compile_for_nvidia(cuda::Nvrtc({13, 61}), 61); }

TEST(Nvrtc, Version13BuildsForTuringToBlackwell) {
    const cuda::Nvrtc nvrtc;
    ASSERT_EQ(nvrtc.version()[0], 13);
    for (const int capability : {75, 80, 86, 89, 90, 100, 120}) {
        compile_for_nvidia(nvrtc, capability);
    }
}

std::ptrdiff_t count_of(const std::string& listing, const char* pattern) {
    const std::regex instruction(pattern);
    return std::distance(std::sregex_iterator(listing.begin(), listing.end(), instruction), {});
}

TEST(Radv, SpillsNothing) {
    const auto devices = vulkan::enumerate<VkPhysicalDevice>(
        vulkan::instance().vkEnumeratePhysicalDevices, vulkan::instance().handle);
    const vulkan::Gpu gpu(devices.at(0));
    ASSERT_EQ(gpu.physical.properties_12.driverID, VK_DRIVER_ID_MESA_RADV);
    compile_library(gpu.physical.info(), gpu.physical.target(),
                    [&](const ir::DeviceProgram& program, const std::string& text) {
                        const std::string& name = program.kernel.name;
                        const auto shader =
                            vulkan::load_shader(gpu, vulkan::compile_glsl(name, text), false);
                        // RADV_DEBUG=cs,ir has it list the code. Its statistics would say more, but
                        // Mesa 25 can crash in gathering those.
                        testing::internal::CaptureStderr();
                        shader->kernel("main", {program.tile_size, 1, 1});
                        const std::string listing = testing::internal::GetCapturedStderr();
                        ASSERT_TRUE(listing.starts_with("After RA:")) << listing;
                        EXPECT_EQ(count_of(listing, "storage:vgpr_spill"), 0) << name;
                        // A window has more weights than there are scalar registers. The rest wait
                        // in the lanes of a vector register, and not in memory.
                        const int weights = name.ends_with("Accumulation>") ? 17 * 13 : 0;
                        EXPECT_LE(count_of(listing, "p_spill"), weights) << name;
                    });
}

/// `command` compiles kernel.cl, in the current folder.
void compile_opencl(FakeOpenclDevice device, const std::string& command) {
    const opencl::DeviceFacts facts = device.inspect();
    const ScratchFolder folder;
    const std::string line = fmt::format("cd {} && {} >log 2>&1", folder.path().string(),
                                         fmt::format(fmt::runtime(command), facts.standard));
    compile_library(facts.info, facts.target,
                    [&](const ir::DeviceProgram& program, const std::string& text) {
                        std::ofstream(folder.path() / "kernel.cl") << text;
                        // NOLINTNEXTLINE(bugprone-command-processor)
                        EXPECT_EQ(std::system(line.c_str()), 0) << program.kernel.name << '\n'
                                                                << read_file(folder.path() / "log");
                    });
}

TEST(IntelOpencl, BuildsForAnArc) {
    compile_opencl(arc_device(),
                   "ocloc compile -q -device dg2 -file kernel.cl -options '{} -w "
                   "-cl-intel-greater-than-4GB-buffer-required'");
}

// ROCm's compiler is clang. Its library of built-in functions is left unlinked.
TEST(AmdOpencl, BuildsForBothWidthsOfWavefront) {
    constexpr std::array chips{std::pair("gfx1100", 32U), std::pair("gfx90a", 64U)};
    for (const auto& [chip, lanes] : chips) {
        compile_opencl(rocm_device(lanes),
                       fmt::format("{} -x cl {{}} -w -O1 -c -nogpulib --target=amdgcn-amd-amdhsa "
                                   "-mcpu={} kernel.cl",
                                   WEFT_CLANG, chip));
    }
}

}  // namespace
}  // namespace weft::test
