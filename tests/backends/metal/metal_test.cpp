// What is particular to the Metal back end. The stand-in counts what it is asked to do.
#include <dlpack/dlpack.h>

#include <fstream>

#include <weft/dlpack.hpp>
#include <weft/weft.hpp>

#include "algorithms/matmul/matmul_support.hpp"
#include "backends/metal/stand_in.hpp"
#include "harness/fixtures.hpp"
#include "support/files.hpp"

namespace weft::test {
namespace {

using Metal = OnStandIn;
using detail::metal::Id;
using detail::metal::mtl;

void increment(int& x) { ++x; }

constexpr const char* doubling = R"(
    kernel void twice(device int* x [[buffer(0)]], uint i [[thread_position_in_grid]]) { x[i] *= 2; })";

TEST_F(Metal, DescribesItsDevice) {
    const DeviceInfo& info = device.info();
    EXPECT_EQ(std::tuple(device.id(), info.vendor, info.architecture, info.generation),
              std::tuple("metal:0", Vendor::apple, "applegpu_g13g", 7));
    EXPECT_EQ(info.memory, std::size_t{3} << 30);
    EXPECT_EQ(device.memory().memory_limit, info.memory);
    EXPECT_EQ(std::pair(info.tile_memory, info.subgroup_size),
              std::pair(std::size_t{32768}, std::size_t{32}));
    EXPECT_FALSE(info.has(Feature::f64) || info.has(Feature::atomics_64));
}

TEST_F(Metal, UploadsReadsAndLoadsInPlace) {
    const ScratchFolder folder;
    const auto transfer = [&] {
        const std::vector<int> numbers = iota<int>(5'000'000);
        EXPECT_EQ(Vec(numbers).to_vector(), numbers);
        save(folder.path() / "a.npy", Array::from(numbers));
        EXPECT_EQ(load(folder.path() / "a.npy").to_vector<int>(), numbers);
    };
    EXPECT_EQ(growth("dispatches", transfer), 0);
}

TEST_F(Metal, HasTheHostWaitOnlyForWorkOnItsBytes) {
    Vec<int> x{1, 2};
    Vec<int> y{3};
    device.wait();
    EXPECT_EQ(growth("commands run",
                     [&] {
                         launch<increment>(1, x.slice(0, 1));
                         launch<increment>(1, y);
                         x.set(1, 5);
                         EXPECT_EQ(x.get(1), 5);
                     }),
              0);
    EXPECT_EQ(growth("commands run", [&] { EXPECT_EQ(x.get(0), 2); }), 1);
    y.set(0, 9);
    EXPECT_EQ(y.get(0), 9) << "the launch before the write must not run after it";
}

TEST_F(Metal, PutsBarriersOnlyAtHazardsAndBatchesItsWork) {
    std::vector<Vec<int>> all(20, Vec<int>{0});
    const auto each = [&] {
        for (Vec<int>& x : all) {
            launch<increment>(1, x);
        }
    };
    device.wait();
    EXPECT_EQ(growth("barriers", each), 0);
    EXPECT_EQ(growth("barriers", each), 1);
    const Flow flow = record([&] {
        each();
        each();
    });
    flow.run();
    device.wait();
    EXPECT_EQ(growth("barriers", [&] { flow.run(); }), 1);
    EXPECT_LE(growth("commits", [&] { each(), each(); }), 1);
    EXPECT_EQ(all.back().get(0), 8);
}

TEST_F(Metal, TakesMoreBuffersThanItHasBindings) {
    std::array<Vec<int>, 40> all;
    std::ranges::fill(all, Vec<int>{1});
    parallel_for(1, [&](std::size_t i) {
        [&]<std::size_t... N>(std::index_sequence<N...>) {
            ((std::get<N>(all)[i] += N), ...);
        }(std::make_index_sequence<40>());
    });
    EXPECT_EQ(all.back().get(0), 40);
}

TEST_F(Metal, WiresBuffersByAResidencySet) {
    device.clear_cache();
    const std::size_t before = device.set_wired_limit(3 << 20);
    {
        const long others = counter("wired buffers");
        const Vec<std::byte> fits(2 << 20);
        const Vec<std::byte> too_many(2 << 20);
        EXPECT_EQ(counter("wired buffers"), others + 1);
        EXPECT_GE(device.memory().wired, 2 << 20);
    }
    device.set_wired_limit(before);
    EXPECT_EQ(counter("wired buffers"), 0);
}

TEST_F(Metal, ReleasesWhatItMakes) {
    const auto work = [&] {
        Vec<int> x(100'000, 1);
        const Stream stream(device);
        stream.run([&] { Program::from_source(device, doubling).launch("twice", 100, x); });
        record([&] { launch<increment>(x.size(), x); }).run();
        EXPECT_EQ(x.get(0), 3);
        const ScopedVariable vendor("WEFT_MATMUL", "vendor");
        EXPECT_EQ(matmul(ones({4, 4}), ones({4, 4})).to_vector<float>().back(), 4);
    };
    const auto settled = [&] {
        work();
        device.wait();
        device.clear_cache();
    };
    // The first rounds fill the runtime's pools.
    for (int round = 0; round < 3; ++round) {
        settled();
    }
    for (int round = 0; round < 6; ++round) {
        EXPECT_EQ(growth("objects", settled), 0) << round;
    }
}

TEST_F(Metal, CachesPipelinesInArchives) {
    const std::string source = std::string("// \xe9 is Latin-1.") + doubling;
    EXPECT_EQ(growth("archive hits", [&] { Program::from_source(device, source); }), 0);
    EXPECT_EQ(growth("archive hits", [&] { Program::from_source(device, source); }), 1);
}

TEST_F(Metal, LoadsAMetallib) {
    const ScratchFolder folder;
    std::ofstream(folder.path() / "k.metallib") << "MTLB" << doubling;
    Vec<int> x{3, 4};
    Program::from_file(device, folder.path() / "k.metallib").launch("twice", Space(2).tile(2), x);
    EXPECT_EQ(x.to_vector(), (std::vector{6, 8}));
    EXPECT_TRUE(
        throws<CompileError>([&] { Program::from_source(device, doubling, {.options = {"-O3"}}); },
                             {"-O3", "-ffast-math"}));
}

TEST_F(Metal, SharesBuffersByHandleAndByDlpack) {
    constexpr std::uint64_t private_storage = 2 << 4;
    const auto gpu = static_cast<Id>(device.native().device);
    const detail::metal::Owned foreign(mtl().new_buffer(gpu, 64, private_storage));
    const Slice<int> wrapped = Slice<int>::wrap(device, {.handle = foreign.get(), .offset = 8}, 3);
    wrapped.copy_from(std::vector{1, 2, 3});
    launch<increment>(3, wrapped);
    EXPECT_EQ(wrapped.to_vector(), (std::vector{2, 3, 4}));
    EXPECT_TRUE(throws<InvalidArgument>(
        [&] { Slice<int>::wrap(device, {.handle = foreign.get()}, 17); }, {"don't fit"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { Slice<int>::wrap(device, {.handle = gpu}, 1); },
                                        {"no MTLBuffer"}));

    DLManagedTensor* const own = to_dlpack(arange(5).astype(DType::i32).eval().slice(0, 2, 5));
    EXPECT_EQ(own->dl_tensor.device.device_type, kDLMetal);
    const auto* const bytes =
        static_cast<const char*>(mtl().contents(static_cast<Id>(own->dl_tensor.data)));
    EXPECT_EQ(*reinterpret_cast<const int*>(bytes + own->dl_tensor.byte_offset), 2);
    DLManagedTensor theirs{own->dl_tensor, nullptr, nullptr};
    EXPECT_EQ((from_dlpack(&theirs) * 2).to_vector<int>(), (std::vector{4, 6, 8}));
    own->deleter(own);
}

TEST_F(Metal, MultipliesByPerformanceShaders) {
    const Array a = small_integers({3, 40, 50}, DType::f32);
    const Array b = small_integers({3, 33, 50}, DType::f32).transpose(1, 2);
    const Array c = small_integers({40, 33}, DType::f32);
    const auto both = [&] {
        // Whatever the result's memory held must not show.
        const Array out = full({3, 40, 33}, NAN).eval();
        gemm_into(out, 2, a, b, 0, c);
        return std::pair(out.to_vector<float>(), (gemm(2, a + 1, b, 3, c) + 1).to_vector<float>());
    };
    const auto expected = both();
    const ScopedVariable vendor("WEFT_MATMUL", "vendor");
    EXPECT_TRUE(runs("mps", [&] { EXPECT_EQ(both(), expected); }));
    Array recorded;
    const Flow flow = record([&] { recorded = matmul(a * 2, b); });
    for (int run = 0; run < 3; ++run) {
        flow.run();
        EXPECT_EQ(recorded.to_vector<float>(), expected.first);
    }
    EXPECT_TRUE(throws<DeviceError>(
        [&] { (void)matmul(a.astype(DType::f16), b.astype(DType::f16)); }, {"dtype"}));
}

[[noreturn]] void exit_with_whether_products_fuse() {
    const Array x = small_integers({64, 64}, DType::bf16);
    Array result;
    const bool fuses = runs("_fused", [&] { result = abs(matmul(x, x)).eval(); });
    const Array floats = x.astype(DType::f32).to(Device::select("cpu"));
    const bool is_right = result.to_vector<float>() ==
                          abs(matmul(floats, floats).astype(DType::bf16)).to_vector<float>();
    std::exit(!is_right ? 2 : fuses ? 1 : 0);
}

TEST_F(Metal, UsesSimdgroupMatricesOnlyInTheLayoutThatItKnows) {
    EXPECT_EXIT(exit_with_whether_products_fuse(), testing::ExitedWithCode(1), "");
    EXPECT_EXIT((counter("other layout") = 1, exit_with_whether_products_fuse()),
                testing::ExitedWithCode(0), "");
}

TEST_F(Metal, ReportsAFailedCommandBuffer) {
    const auto fail_once = [&](bool is_on_another_stream) {
        Vec<int> x{1};
        const Stream other(device);
        const auto work = [&] { launch<increment>(1, x); };
        is_on_another_stream ? other.run(work) : work();
        launch<increment>(1, x);
        counter("fails in") = is_on_another_stream ? 2 : 1;
        const auto read = [&] { (void)x.get(0); };
        std::_Exit(throws<DeviceError>(read, {"GPU Timeout"}) && throws<DeviceError>(read) ? 0 : 1);
    };
    EXPECT_EXIT(fail_once(false), testing::ExitedWithCode(0), "");
    EXPECT_EXIT(fail_once(true), testing::ExitedWithCode(0), "");
}

TEST_F(Metal, CapturesATraceForXcode) {
    const ScratchFolder folder;
    const std::string path = folder.path() / "run.gputrace";
    EXPECT_TRUE(
        throws<DeviceError>([&] { device.start_capture(path); }, {"MTL_CAPTURE_ENABLED=1"}));
    const ScopedVariable enabled("MTL_CAPTURE_ENABLED", "1");
    Vec<int> x{1};
    device.start_capture(path);
    EXPECT_TRUE(throws<InvalidArgument>([&] { device.start_capture("a.json"); }, {"already"}));
    launch<increment>(1, x);
    launch<increment>(1, x);
    device.stop_capture();
    EXPECT_EQ(detail::read_file(path + "/dispatches"), "2");
    EXPECT_TRUE(throws<IoError>([&] { device.start_capture(path); }, {"run.gputrace"}));
    EXPECT_TRUE(throws<InvalidArgument>([&] { Device::select("cpu").start_capture(path); },
                                        {"only Metal"}));
}

}  // namespace
}  // namespace weft::test
