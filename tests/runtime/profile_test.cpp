#include <fstream>
#include <map>

#include <nlohmann/json.hpp>

#include <weft/flow.hpp>
#include <weft/profile.hpp>

#include "runtime/kernels.hpp"
#include "runtime/support.hpp"

namespace weft::test {
namespace {

TEST(Profile, CountsEachLaunchAndEachRunOfAFlow) {
    Vec<Word> y(1);
    const Flow flow = record([&] { launch_spin(y, 60'000); });
    launch_mix(1, y, y, 0);
    profile::enable(true);
    launch_mix(1, y, y, 0);
    profile::reset();
    for (int i = 0; i < 300; ++i) {
        flow.run();
    }
    launch_mix(1, y, y, 0);
    y.fill(0);
    profile::enable(false);
    flow.run();

    const std::vector<profile::Row> rows = profile::report();
    ASSERT_EQ(rows.size(), 2);
    EXPECT_NE(rows[0].name.find("spin"), std::string::npos);
    EXPECT_EQ(rows[0].count, 300);
    EXPECT_EQ(rows[1].count, 1);
    EXPECT_GT(rows[0].seconds, 1e-3) << "18 million dependent multiplications";
    profile::reset();
    EXPECT_TRUE(profile::report().empty());
}

TEST(Capture, IsAChromeTrace) {
    const Device device = Device::current();
    const ScratchFolder folder;
    const std::string path = folder.path() / "trace.json";
    EXPECT_TRUE(throws<InvalidArgument>([&] { device.stop_capture(); }));
    EXPECT_TRUE(throws<IoError>([&] { device.start_capture(path + "/inside"); }, {path}));

    device.start_capture(path);
    EXPECT_TRUE(throws<InvalidArgument>([&] { device.start_capture(path); }, {"already"}));
    Vec<Word> y{1, 2};
    launch_add_constant(y, 12345);
    const Vec<Word> copy = y;
    device.stop_capture();

    std::map<std::string, double> starts;
    const nlohmann::json trace = nlohmann::json::parse(std::ifstream(path));
    for (const nlohmann::json& event : trace.at("traceEvents")) {
        const std::string name = event.at("name");
        if (event.at("ph") != "M") {
            const std::string word = name.substr(0, name.find(' '));
            starts[word.ends_with("add") ? "add" : word] = event.at("ts");
        }
    }
    EXPECT_TRUE(starts.contains("memory"));
    EXPECT_EQ(starts.contains("compile"), device.api() != Api::cpu);
    EXPECT_LE(starts.at("upload"), starts.at("memory"));
    EXPECT_LE(starts.at("add"), starts.at("copy"));
}

}  // namespace
}  // namespace weft::test
