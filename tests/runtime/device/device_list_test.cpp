#include "runtime/device/device_list.hpp"

#include <map>
#include <thread>

#include "backends/interface/hardware.hpp"
#include "harness/fixtures.hpp"
#include "runtime/tuning/tiling.hpp"

namespace weft::test {
namespace {

using namespace detail;

const std::string first_uuid = "GPU-0123abcd-0000-1111-2222-333344445555";
const std::string second_uuid = "GPU-0123abcd-0000-1111-2222-333344445556";

/// Two equal NVIDIA cards, an integrated AMD GPU, a software driver and a broken one.
class Machine : public testing::Test {
protected:
    static Adapter card(Api api, const std::string& uuid, const std::string& pci_id) {
        return {
            {.name = "Card", .vendor = Vendor::nvidia, .api = api, .uuid = uuid, .pci_id = pci_id}};
    }

    static Adapter integrated(Api api, const std::string& uuid) {
        return {{.vendor = Vendor::amd, .api = api, .uuid = uuid, .pci_id = "0000:05:00.0"}, true};
    }

    static const ApiDevices& list(Api api) {
        static const auto& apis = *new std::map<Api, ApiDevices>{
            {Api::cpu, enrol({{Adapter{{.vendor = Vendor::intel}}}})},
            {Api::cuda, enrol({{card(Api::cuda, first_uuid, "0000:3b:00.0"),
                                card(Api::cuda, second_uuid, "0001:af:00.0")}})},
            {Api::metal, {}},
            {Api::opencl, enrol({{integrated(Api::opencl, "GPU-a")}, {"Broken lists no device"}})},
            {Api::vulkan,
             enrol({{Adapter{{.api = Api::vulkan, .software = true}},
                     integrated(Api::vulkan, "GPU-b"), card(Api::vulkan, second_uuid, "")}})}};
        return apis.at(api);
    }

    static std::string select(const std::string& text) { return select_device(text, &list).id(); }
};

TEST(Devices, AreSimilarOnlyToThoseOfTheirKind) {
    const auto adapter = [](bool integrated, bool software) {
        return Adapter{{.api = Api::vulkan, .software = software}, integrated};
    };
    // A device is never destroyed, so it would seem leaked once nothing pointed to it.
    static const auto& devices =
        *new std::vector<Device>(enrol({{adapter(false, true), adapter(true, false),
                                         adapter(false, false), adapter(false, false)}})
                                     .devices);
    EXPECT_EQ(similar_devices(devices[1], devices), (std::vector{devices[0], devices[1]}));
    EXPECT_EQ(similar_devices(devices[2], devices), std::vector{devices[2]});
    EXPECT_EQ(similar_devices(devices[3], devices), std::vector{devices[3]});
}

TEST_F(Machine, ListsEachProcessorOnceBestFirst) {
    std::vector<Device> all;
    for (const Api api : all_apis) {
        all.insert(all.end(), list(api).devices.begin(), list(api).devices.end());
    }
    std::vector<std::string> ids;
    for (const Device device : distinct_processors(all)) {
        ids.push_back(device.id());
    }
    EXPECT_EQ(ids, (std::vector<std::string>{"cuda:0", "cuda:1", "opencl:0", "cpu", "vulkan:2"}));
}

TEST(Devices, AGpuIsReachedThroughTheApiThatOffersMost) {
    const auto radeon = [](Api api, std::initializer_list<Feature> features) {
        Adapter adapter{{.vendor = Vendor::amd, .api = api, .pci_id = "0000:05:00.0"}};
        for (const Feature feature : features) {
            set_feature(adapter.info, feature, true);
        }
        return enrol({{adapter}});
    };
    static const auto& apis = *new std::map<Api, ApiDevices>{
        {Api::cpu, {}},
        {Api::cuda, {}},
        {Api::metal, {}},
        {Api::opencl, radeon(Api::opencl, {Feature::atomics_64})},
        {Api::vulkan, radeon(Api::vulkan, {Feature::f64, Feature::subgroups})}};
    const std::vector both{apis.at(Api::opencl).devices[0], apis.at(Api::vulkan).devices[0]};
    EXPECT_EQ(distinct_processors(both), std::vector{both[1]});
    const auto list = [](Api api) -> const ApiDevices& { return apis.at(api); };
    EXPECT_EQ(select_device("amd", list), both[1]);
    EXPECT_EQ(select_device("05:00.0", list), both[1]);
}

TEST_F(Machine, TwoDriversOfOneApiMayShareAProcessor) {
    const DeviceInfo first = integrated(Api::vulkan, "GPU-a").info;
    DeviceInfo second = integrated(Api::vulkan, "GPU-b").info;
    EXPECT_TRUE(same_processor(first, first)) << "one driver, installed twice";
    EXPECT_FALSE(same_processor(first, second)) << "two parts of one card";
    second.driver = "another";
    EXPECT_TRUE(same_processor(first, second));
}

TEST_F(Machine, SelectsByEverySpelling) {
    EXPECT_EQ(select("CUDA"), "cuda:0");
    EXPECT_EQ(select(" Vulkan:2 "), "vulkan:2");
    EXPECT_EQ(select("nvidia"), "cuda:0");
    EXPECT_EQ(select("AMD"), "opencl:0");
    EXPECT_EQ(select(second_uuid), "cuda:1");
    EXPECT_EQ(select("0123ABCD-0000-1111-2222-333344445556"), "cuda:1");
    EXPECT_EQ(select("00000001:AF:00.0"), "cuda:1");
    EXPECT_EQ(select("3b:00.0"), "cuda:0");
}

TEST_F(Machine, AFailedSelectionListsWhatExists) {
    for (const char* text : {"", "cuda:2", "cuda:", "cuda:-1", "cuda:0x", "apple", "3b:00", ":.",
                             "0:0:3b:00.0", "GPU-00000000-0000-0000-0000-000000000000"}) {
        EXPECT_TRUE(throws<InvalidArgument>([&] { select(text); },
                                            {"cuda:1 (Card)", second_uuid, "Broken lists"}))
            << text;
    }
}

TEST(Device, CurrentIsPerThread) {
    const Device original = Device::current();
    static const Device kept = enrol({{Adapter{}}}).devices.at(0);
    std::thread([] {
        Device::set_current(kept);
        EXPECT_EQ(Device::current(), kept);
    }).join();
    EXPECT_EQ(Device::current(), original);
    EXPECT_TRUE(throws<InvalidArgument>([] { Device::select("cpu").via(Api::cuda); }, {"cuda"}));
}

TEST(Device, EveryApiLeadsBackToTheSameProcessor) {
    for (const Device device : Device::all()) {
        EXPECT_EQ(Device::select(device.id()), device);
        for (const Api api : device.apis()) {
            EXPECT_EQ(device.via(api).api(), api);
            EXPECT_EQ(device.via(api).via(device.api()), device);
        }
    }
}

TEST(Cores, ComeFromTheEnvironmentTheArchitectureOrTheName) {
    EXPECT_EQ(core_count("NVIDIA H100 80GB HBM3"), 16896);
    EXPECT_EQ(core_count("nvidia h100 PCIe"), 14592);
    EXPECT_EQ(core_count("NVIDIA A100-SXM4-40GB"), 6912);
    for (const char* name : {"NVIDIA RTX A1000", "GRID A100-1-5C", "RTX 4090 Max-Q",
                             "NVIDIA GeForce RTX 4090 D", "NVIDIA GeForce RTX 4090 Laptop GPU",
                             "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "AMD A10-7850K Radeon R7"}) {
        EXPECT_EQ(core_count(name), std::nullopt) << name;
    }

    DeviceInfo info{.name = "NVIDIA H100", .compute_units = 10, .matrix_units = {true}};
    count_nvidia_cores(info, 9, 0);
    apply_overrides(info);
    EXPECT_EQ(info.cores, 1280);

    const ScopedVariable custom("WEFT_CUSTOM_GPU", "My GPU:12, h100:7");
    const ScopedVariable units("WEFT_MATRIX_UNITS", "False");
    apply_overrides(info);
    EXPECT_EQ(info.cores, 7);
    EXPECT_EQ(to_string(info.matrix_units), "off: WEFT_MATRIX_UNITS=off");
    EXPECT_EQ(core_count("my gpu"), 12);

    const ScopedVariable malformed("WEFT_CUSTOM_GPU", "h100:many");
    EXPECT_TRUE(throws<InvalidArgument>([] { core_count("h100"); }, {"h100:many"}));
}

TEST(Tiling, SuitsTheSpaceAndTheDevice) {
    EXPECT_EQ(automatic_tile({1000, 1, 1}, 1024), (Extents{256, 1, 1}));
    EXPECT_EQ(automatic_tile({1000, 1000, 1}, 1024), (Extents{32, 8, 1}));
    EXPECT_EQ(automatic_tile({1, 100'000, 1}, 1024), (Extents{1, 256, 1}));
    EXPECT_EQ(automatic_tile({1000, 2, 1}, 200), (Extents{64, 2, 1}));
    EXPECT_EQ(shrink_tile({SIZE_MAX, 64, 1}, 256), (Extents{16, 16, 1}));
}

}  // namespace
}  // namespace weft::test
