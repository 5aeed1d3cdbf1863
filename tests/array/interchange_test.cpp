// Files and DLPack. check_files.py tries the files against NumPy and safetensors themselves.
#include <dlpack/dlpack.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include <weft/array_files.hpp>
#include <weft/dlpack.hpp>
#include <weft/elementwise.hpp>
#include <weft/matmul.hpp>
#include <weft/rearrange.hpp>

#include "runtime/files.hpp"
#include "runtime/support.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
protected:
    std::string path(const char* name) const { return folder_.path() / name; }

    testing::AssertionResult refuses(const char* name, const std::string& bytes,
                                     const char* words) {
        std::ofstream(path(name), std::ios::binary) << bytes;
        return throws<IoError>([&] { return load(path(name)); }, {name, words});
    }

    testing::AssertionResult refuses_npy(const std::string& header, const char* words) {
        const std::string start("\x93NUMPY\1\0", 8);
        return refuses("a.npy", start + char(header.size()) + '\0' + header + "12345678", words);
    }

    testing::AssertionResult refuses_tensors(const std::string& header, const char* words) {
        const std::string length = char(header.size()) + std::string(7, '\0');
        return refuses("a.safetensors", length + header + "12345678", words);
    }

    std::ptrdiff_t file_count() const {
        return std::distance(fs::directory_iterator(folder_.path()), {});
    }

private:
    ScratchFolder folder_;
};

TEST_F(Files, KeepAViewsElements) {
    const Array view = Array::from(iota(24), {4, 6}).transpose().slice(0, 5, 0, -2);
    for (const char* name : {"a.npy", "a.safetensors"}) {
        save(path(name), view);
        const Array loaded = load(path(name));
        EXPECT_EQ(loaded.descriptor(), view.descriptor());
        EXPECT_EQ(loaded.device(), Device::current());
        EXPECT_EQ(loaded.to_vector<int>(), view.to_vector<int>());
    }
}

TEST_F(Files, KeepNamesAsText) {
    const std::string name = "a\"},\n[\\é";
    const std::map<std::string, std::string> metadata{{name, std::string(40, '[')}};
    save_safetensors(path("a.safetensors"), {{name, Array::from({1, 2})}, {"", zeros({0})}},
                     metadata);
    EXPECT_EQ(load_safetensors(path("a.safetensors")).at(name).to_vector<int>(),
              (std::vector{1, 2}));
    EXPECT_EQ(load_safetensors_metadata(path("a.safetensors")), metadata);
    EXPECT_TRUE(throws<IoError>([&] { return load(path("a.safetensors")); }, {"2 arrays"}));
    for (const char* wrong : {"\xFF", "__metadata__"}) {
        EXPECT_TRUE(
            throws<InvalidArgument>([&] { save_safetensors(path("b"), {{wrong, zeros({1})}}); }));
    }
    EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AreRefusedWhereverTheyAreCut) {
    for (const char* name : {"a.npy", "a.safetensors"}) {
        save(path(name), Array::from({1, 2, 3}));
        const std::string whole = detail::read_file(path(name));
        for (std::size_t length = 0; length < whole.size(); ++length) {
            ASSERT_TRUE(refuses(name, whole.substr(0, length), "truncated")) << length;
        }
    }
}

TEST_F(Files, AreRefusedIfMalformed) {
    const auto npy = [](const std::string& dtype, const std::string& shape) {
        return "{'descr': " + dtype + ", 'fortran_order': False, 'shape': " + shape + "}";
    };
    EXPECT_TRUE(refuses("a.npy", "PK\3\4 an archive", "doesn't start"));
    EXPECT_TRUE(refuses_npy(npy("'<f4'", "(1000000000000,)"), "4000000000000 bytes"));
    EXPECT_TRUE(refuses_npy(npy("'<f4'", "(4294967296, 4294967296, 0)"), "too many"));
    EXPECT_TRUE(refuses_npy(npy("'<f4'", "(-1,)"), "an extent"));
    EXPECT_TRUE(refuses_npy(npy("'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "16 axes"));
    EXPECT_TRUE(refuses_npy(npy("'|O'", "()"), "'|O'"));
    EXPECT_TRUE(refuses_npy(npy("[('a', '<f4')]", "()"), "structured"));
    EXPECT_TRUE(refuses_npy("{'descr': '<f4', 'shape': ()}", "fortran_order"));

    const auto entry = [](const std::string& shape, const std::string& offsets) {
        return R"({"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
    };
    const std::string all = entry("[2]", "[0,8]");
    EXPECT_TRUE(refuses_tensors("{\"a\":" + all + ",\"b\":" + all + "}", "overlaps"));
    EXPECT_TRUE(refuses_tensors("{\"a\":" + entry("[1]", "[0,4]") + "}", "last 4 bytes"));
    EXPECT_TRUE(refuses_tensors("{\"a\":" + entry("[3]", "[0,8]") + "}", "takes 12 bytes"));
    EXPECT_TRUE(refuses_tensors("{\"a\":" + entry("[2.0]", "[0,8]") + "}", "whole numbers"));
    EXPECT_TRUE(refuses_tensors(R"({"a":{"dtype":"F8_E5M2"}})", "F8_E5M2"));
    EXPECT_TRUE(refuses_tensors(R"({"a":5})", "malformed"));
    EXPECT_TRUE(refuses_tensors(std::string(100, '['), "nested"));
    const std::string crowded = std::string("\0\0\x80\0\0\0\0\0", 8) + std::string(8 << 20, ',');
    EXPECT_TRUE(refuses("a.safetensors", crowded, "values"));

    EXPECT_TRUE(throws<IoError>([&] { return load(path("missing")); }, {"missing", "No such"}));
    EXPECT_TRUE(throws<IoError>([&] { return load(path(".")); }, {"not a regular file"}));
}

TEST_F(Files, SurviveAFailedSave) {
    save(path("a.npy"), Array::from({1, 2}));
    const Array large = Array::from(iota(10'000));

    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    const auto refused =
        throws<IoError>([&] { save(path("a.npy"), large); }, {"a.npy", "too large"});
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    EXPECT_TRUE(refused);
    EXPECT_EQ(load(path("a.npy")).to_vector<int>(), (std::vector{1, 2}));
    EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, KeepTheirLinksAndPermissions) {
    save(path("a.npy"), Array::from({1}));
    fs::permissions(path("a.npy"), fs::perms::owner_all);
    fs::create_symlink("a.npy", path("link"));
    Array::save(path("link"), Array::from({2}));
    EXPECT_EQ(Array::load(path("a.npy")).item<int>(), 2);
    EXPECT_EQ(fs::status(path("a.npy")).permissions(), fs::perms::owner_all);
}

void count_release(DLManagedTensor* tensor) { ++*static_cast<int*>(tensor->manager_ctx); }

TEST(Dlpack, SharesAViewBothWays) {
    const Array whole = Array::from(iota(24), {4, 6});
    const Array view = whole.slice(0, 1, 4).flip(1);
    DLManagedTensor* const exported = to_dlpack(view);
    EXPECT_EQ(exported->dl_tensor.strides[1], -1);

    // With another deleter, it is a stranger's tensor.
    int releases = 0;
    DLManagedTensor foreign{exported->dl_tensor, &releases, count_release};
    {
        const Array imported = from_dlpack(&foreign);
        EXPECT_EQ(imported.descriptor(), view.descriptor());
        EXPECT_EQ(imported.to_vector<int>(), view.to_vector<int>());
        imported.slice(1, 0, 1).assign(-1);
        EXPECT_EQ(releases, 0);
    }
    EXPECT_EQ(releases, 1);
    EXPECT_EQ(whole.slice(1, 5, 6).to_vector<int>(), (std::vector{5, -1, -1, -1}));
    EXPECT_EQ(from_dlpack(exported).to_vector<int>(), view.to_vector<int>());
}

TEST(Dlpack, SeesThatTwoWrappingsOverlap) {
    constexpr std::size_t side = 70;
    const auto after = [](bool wrapped, void (*write)(const Array&, const Array&)) {
        const Array whole = Array::from(iota(side * side), {side, side});
        DLManagedTensor* const exported = whole.to_dlpack();
        DLManagedTensor foreign{exported->dl_tensor, nullptr, nullptr};
        write(whole, wrapped ? from_dlpack(&foreign) : whole);
        exported->deleter(exported);
        return whole.to_vector<int>();
    };
    for (const auto write : {
             +[](const Array& x, const Array& same) { x.assign(same.transpose()); },
             +[](const Array& x, const Array& same) { put(x, x.flip(0), same); },
             +[](const Array& x, const Array& same) { gemm_into(x, 1, same, same, 0, x); },
         }) {
        EXPECT_EQ(after(true, write), after(false, write));
    }
}

TEST(Dlpack, KeepsTheElementsAliveAndLetsOthersWriteThem) {
    DLManagedTensor* const tensor = to_dlpack(Array::from({1, 2}, {2}, Device::select("cpu")) * 3);
    EXPECT_EQ(tensor->dl_tensor.device.device_type, kDLCPU);
    EXPECT_EQ(tensor->dl_tensor.dtype.code, kDLInt);
    EXPECT_EQ(tensor->dl_tensor.dtype.bits, 32);
    int* const elements = static_cast<int*>(tensor->dl_tensor.data);
    const Array array = from_dlpack(tensor);
    const Array before = array + 1;
    array.device().wait();
    elements[1] = 100;
    EXPECT_EQ(before.to_vector<int>(), (std::vector{4, 7}));
    EXPECT_EQ(array.to_vector<int>(), (std::vector{3, 100}));
}

TEST(Dlpack, LeavesARefusedTensorWithItsOwner) {
    std::array<float, 5> values{0, 1, 2, 3, 4};
    std::array<std::int64_t, 2> shape{2, 2};
    int releases = 0;
    const DLTensor good{values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 4};
    const auto refuses = [&](void (*spoil)(DLTensor&), const char* words) {
        DLManagedTensor tensor{good, &releases, count_release};
        spoil(tensor.dl_tensor);
        return throws<InvalidArgument>([&] { return from_dlpack(&tensor); }, {words});
    };
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.dtype.lanes = 4; }, "4 lanes"));
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.device.device_type = kDLMetal; }, "type 8"));
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.ndim = 17; }, "got 17"));
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.byte_offset = 1; }, "aligned"));
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.data = nullptr; }, "null"));
    EXPECT_EQ(releases, 0);

    DLManagedTensor tensor{good, nullptr, nullptr};
    EXPECT_EQ(from_dlpack(&tensor).to_vector<int>(), (std::vector{1, 2, 3, 4}));
    EXPECT_TRUE(
        throws<InvalidArgument>([] { return to_dlpack(Array::from({1}).broadcast_to({2})); }));
}

}  // namespace
}  // namespace weft::test
