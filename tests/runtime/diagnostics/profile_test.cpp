#include <fstream>
#include <map>
#include <sstream>

#include <nlohmann/json.hpp>

#include <weft/flow.hpp>
#include <weft/profile.hpp>

#include "harness/fixtures.hpp"
#include "runtime/diagnostics/trace.hpp"
#include "runtime/kernels.hpp"
#include "runtime/raw_sources.hpp"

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

TEST(Profile, LeavesAFlowsResultsAlone) {
    const auto run = [](bool profiled) {
        std::vector<Vec<Word>> parts(7, Vec<Word>(64, 5));
        Vec<Word> total(64);
        const Flow flow = record([&] {
            for (Word salt = 0; Vec<Word> & part : parts) {
                launch_mix(64, total, part, ++salt);
            }
            for (const Vec<Word>& part : parts) {
                launch_mix(64, part, total, 0);
            }
        });
        for (int i = 0; i < 6; ++i) {
            profile::enable(profiled && i % 3 != 2);
            flow.run();
        }
        return total.to_vector();
    };
    profile::reset();
    EXPECT_EQ(run(true), run(false));
    EXPECT_EQ(profile::report().at(0).count, 4 * 14);
    profile::reset();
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

std::vector<nlohmann::json> spans_in(const std::string& path) {
    std::vector<nlohmann::json> spans =
        nlohmann::json::parse(std::ifstream(path)).at("traceEvents");
    std::erase_if(spans, [](const nlohmann::json& event) { return event.at("ph") != "X"; });
    return spans;
}

TEST(Capture, ShowsThatALoopCompilesOnce) {
    const Device device = Device::current();
    if (device.api() == Api::cpu) {
        GTEST_SKIP() << "the cpu device compiles nothing";
    }
    const ScratchFolder folder;
    const auto compiles = [&](Word salt) {
        const std::string path = folder.path() / "trace.json";
        Vec<Word> x(100), y(100);
        device.start_capture(path);
        loop_mix(x, y, salt);
        device.stop_capture();
        return std::ranges::any_of(spans_in(path), [](const nlohmann::json& span) {
            return span.at("name").get<std::string>().starts_with("compile");
        });
    };
    EXPECT_TRUE(compiles(1));
    EXPECT_FALSE(compiles(2));
}

TEST(Capture, GivesSpansThatOverlapRowsOfTheirOwn) {
    const ScratchFolder folder;
    const std::string path = folder.path() / "trace.json";
    detail::Trace trace(path, "a \"device\"");
    for (const double start : {0.0, 0.5, 1.0}) {
        trace.add_span({detail::Trace::Track::Kind::stream, 0}, "kernel", start, 1, "");
    }
    trace.close();
    const std::vector<nlohmann::json> spans = spans_in(path);
    EXPECT_NE(spans.at(0).at("tid"), spans.at(1).at("tid"));
    EXPECT_EQ(spans.at(0).at("tid"), spans.at(2).at("tid"));
}

TEST(Capture, LeavesAFlowsIndependentKernelsSideBySide) {
    const Device device = Device::current();
    if (device.info().vendor != Vendor::nvidia || device.api() == Api::opencl) {
        GTEST_SKIP() << "it needs graphs, and hardware that is known to overlap kernels";
    }
    constexpr Word rounds = 10'000'000;
    Vec<Word> x(1), y(1);
    const Flow flow = record([&] {
        launch_spin(x, rounds);
        launch_spin(y, rounds);
        y.copy_from(x);
    });
    const ScratchFolder folder;
    const std::string path = folder.path() / "trace.json";
    flow.run();
    device.start_capture(path);
    flow.run();
    flow.run();
    device.stop_capture();

    const std::vector<nlohmann::json> spans = spans_in(path);
    ASSERT_EQ(spans.size(), 6);
    const auto start = [&](std::size_t i) { return spans[i].value("ts", 0.0); };
    const auto middle = [&](std::size_t i) { return start(i) + spans[i].value("dur", 0.0) / 2; };
    for (const std::size_t first : {0, 3}) {
        EXPECT_LT(start(first + 1), middle(first));
        EXPECT_LT(start(first), middle(first + 1));
        EXPECT_GT(start(first + 2), middle(first + 1));
    }
    EXPECT_GT(start(3), start(2));
}

using Texts = std::vector<std::string>;

/// What the host does in `body`, each with its size.
Texts host_spans(detail::FunctionRef<void()> body) {
    const ScratchFolder folder;
    const std::string path = folder.path() / "trace.json";
    Device::current().start_capture(path);
    body();
    Device::current().stop_capture();
    Texts texts;
    for (const nlohmann::json& span : spans_in(path)) {
        if (span.at("pid") == 1) {
            texts.push_back(span.value("name", "") + ' ' + span.at("args").value("size", ""));
        }
    }
    return texts;
}

TEST(Capture, ShowsThatOnlyThePrintedElementsReachTheHost) {
    const auto body = [] {
        Vec<Word> x(100'000, 3);
        x.append(Vec(x));
        std::ostringstream() << x;
    };
    EXPECT_EQ(host_spans(body), Texts(2, "download 256 B"));
}

TEST(Capture, ShowsThatARawProgramIsCompiledOnceAndKeepsItsSignature) {
    const Device device = Device::current();
    if (device.api() == Api::cpu) {
        GTEST_SKIP() << "the cpu device has no raw programs";
    }
    const ScratchFolder folder;
    const ScopedVariable cache("WEFT_CACHE_DIR", folder.path());
    Vec<Word> y(1);
    for (const char* step : {"compile source", "load source"}) {
        std::optional<Program> program;
        const Texts spans = host_spans([&] { program = raw_mix(device); });
        ASSERT_EQ(spans.size(), 1);
        EXPECT_TRUE(spans[0].starts_with(step)) << spans[0];
        EXPECT_TRUE(throws<InvalidArgument>(
            [&] { program->launch(program->kernel_names()[0], 1, y.size(), Vec<Word>(1), y, 0U); },
            {"argument 1", "kernel takes a value of 4 bytes"}));
    }
}

}  // namespace
}  // namespace weft::test
