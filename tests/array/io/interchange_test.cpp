// DLPack.
#include <dlpack/dlpack.h>

#include <weft/dlpack.hpp>
#include <weft/elementwise.hpp>
#include <weft/matmul.hpp>
#include <weft/rearrange.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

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
    EXPECT_TRUE(refuses([](DLTensor& tensor) { tensor.device.device_type = kDLVPI; }, "type 9"));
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
