#include <sys/wait.h>

#include <cstdio>
#include <fstream>

#include <nlohmann/json.hpp>

#include "harness/fixtures.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace weft::test {
namespace {

struct Outcome {
    bool has(const std::string& part) const { return text.find(part) != std::string::npos; }

    int status = 0;
    std::string text;
};

Outcome run(const std::string& arguments) {
    Outcome outcome;
    FILE* pipe = popen(("weft " + arguments).c_str(), "r");
    for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) {
        outcome.text += static_cast<char>(letter);
    }
    const int status = pclose(pipe);
    outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return outcome;
}

TEST(Command, ExplainsItself) {
    EXPECT_TRUE(run("--version").text.starts_with("weft "));
    EXPECT_TRUE(run("--help").has("inspect"));
    EXPECT_GT(run("unknown 2>&1").status, 0);
}

TEST(Command, ListsEachDeviceAndWhyAnApiIsMissing) {
    const Outcome table = run("devices");
    const nlohmann::json json = nlohmann::json::parse(run("devices --json").text);
    const std::vector<Device> devices = Device::all();
    ASSERT_EQ(json.at("devices").size(), devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i) {
        EXPECT_EQ(json["devices"][i].at("id"), devices[i].id());
        EXPECT_EQ(json["devices"][i].at("max_tile_size"), devices[i].info().max_tile_size);
        EXPECT_EQ(json["devices"][i].at("profile").at("host"), devices[i].api() == Api::cpu);
        EXPECT_TRUE(table.has(devices[i].info().name));
    }
    for (const std::string& problem : Device::problems(Api::cuda)) {
        EXPECT_TRUE(table.has("cuda: " + problem));
    }
}

bool reaches(Api api) {
    return !throws<InvalidArgument>([&] { Device::select(to_string(api)); });
}

TEST(Command, TheDoctorTriesADevice) {
    const Outcome outcome = run("doctor --device cpu");
    EXPECT_EQ(outcome.status, 0) << outcome.text;
    for (const char* part :
         {"sort                 ok", " GB/s", " GFLOP/s", " us each", "Nothing failed"}) {
        EXPECT_TRUE(outcome.has(part)) << part << " is not in " << outcome.text;
    }
    EXPECT_TRUE(outcome.has("found " + to_string(Device::all().back())));
}

TEST(Command, TheDoctorSaysWhatToInstall) {
    const ScratchFolder empty;
    const ScopedVariable vendors("OCL_ICD_VENDORS", empty.path());
    const Outcome outcome = run("doctor --device cpu");
    for (const char* part : {"missed: ", "intel-opencl-icd", "OCL_ICD_VENDORS is set"}) {
        EXPECT_TRUE(outcome.has(part)) << part << " is not in " << outcome.text;
    }
}

TEST(Command, TheDoctorReportsAFailureButNoMistypedName) {
    const Outcome mistyped = run("doctor --device vulcan:0 2>&1");
    EXPECT_EQ(mistyped.status, 1);
    EXPECT_TRUE(mistyped.has("no device matches") && !mistyped.has("bug report")) << mistyped.text;
    EXPECT_EQ(run("doctor --device cpu >/dev/full 2>&1").status, 1);

    const ScopedVariable method("WEFT_MATMUL", "nonsense");
    const Outcome failed = run("doctor --device cpu");
    EXPECT_EQ(failed.status, 1);
    EXPECT_TRUE(failed.has("FAILED: ") && failed.has("bug report")) << failed.text;
}

TEST(Command, NamesABrokenOpenclDriverBesideAGoodOne) {
    if (!reaches(Api::opencl) || std::getenv("OCL_ICD_VENDORS") != nullptr) {
        GTEST_SKIP() << "the system's folder has no OpenCL driver, or is not in use";
    }
    const ScratchFolder folder;
    std::filesystem::copy("/etc/OpenCL/vendors", folder.path());
    std::ofstream(folder.path() / "broken.icd") << "libweft-absent-driver.so\n";
    const ScopedVariable vendors("OCL_ICD_VENDORS", folder.path());
    const Outcome outcome = run("devices");
    EXPECT_TRUE(outcome.has(Device::select("opencl").info().name));
    EXPECT_TRUE(outcome.has("opencl: libweft-absent-driver.so")) << outcome.text;
}

TEST(Command, NamesABrokenVulkanDriverBesideAGoodOne) {
    if (!reaches(Api::vulkan) || std::getenv("VK_DRIVER_FILES") != nullptr) {
        GTEST_SKIP() << "there is no Vulkan driver, or the list of them is fixed";
    }
    const ScratchFolder folder;
    std::ofstream(folder.path() / "broken.json") << R"({"file_format_version": "1.0.0",
        "ICD": {"library_path": "libweft-absent-driver.so", "api_version": "1.2.0"}})";
    const ScopedVariable drivers("VK_ADD_DRIVER_FILES", folder.path() / "broken.json");
    // The validation layer would stop the program at the loader's complaint.
    const ScopedVariable layers("VK_INSTANCE_LAYERS", "");
    const Outcome outcome = run("devices");
    EXPECT_TRUE(outcome.has(Device::select("vulkan").info().name));
    EXPECT_TRUE(outcome.has("vulkan: libweft-absent-driver.so")) << outcome.text;
}

TEST(Command, InspectsAProgram) {
    const std::string inspect = "inspect \"$(command -v inspect_sample)\" ";
    EXPECT_TRUE(run(inspect).has("scale(constant of 4 B, written span of 4 B)"));
    EXPECT_TRUE(run(inspect + "--target ir").has("fmul"));
    EXPECT_TRUE(run(inspect + "--target cuda").has("__global__"));
    EXPECT_TRUE(run(inspect + "--target opencl").has("__kernel"));
    EXPECT_TRUE(run(inspect + "--target glsl").has("#version"));
    const Outcome spirv = run(inspect + "--target spirv 2>&1");
    EXPECT_TRUE(spirv.has(WEFT_HAS_VULKAN ? "OpFMul" : "leaves Vulkan out")) << spirv.text;
    EXPECT_EQ(run(inspect + "--kernel absent 2>&1").status, 1);
    EXPECT_TRUE(run("inspect /bin/sh 2>&1").has("holds no kernels"));
    EXPECT_TRUE(run("inspect /absent 2>&1").has("can't read /absent"));
}

TEST(Command, PrintsMetalForTheKernelsThatHaveIt) {
    const std::string inspect = "inspect \"$(command -v inspect_sample)\" --target msl ";
    const Outcome all = run(inspect + "2>&1");
    EXPECT_EQ(all.status, 1);
    EXPECT_TRUE(all.has("(constant Arguments& arguments [[buffer(0)]],"));
    EXPECT_TRUE(all.has("tally' uses 64-bit atomics") && all.has("1 of 2 kernels")) << all.text;
    EXPECT_EQ(run(inspect + "--kernel scale").status, 0);
}

TEST(Command, ShowsAndClearsTheCache) {
    const ScratchFolder folder;
    const ScopedVariable cache("WEFT_CACHE_DIR", folder.path());
    detail::DiskCache::standard().write("key", "binary");
    EXPECT_TRUE(run("cache info").has("entries  1"));
    EXPECT_EQ(run("cache clear").status, 0);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace weft::test
