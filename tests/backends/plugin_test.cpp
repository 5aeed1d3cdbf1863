// The cpu device runs code that lies in the library which launched it.
#include <dlfcn.h>

#include <weft/flow.hpp>
#include <weft/vec.hpp>

#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

void apply(void* plugin, Vec<int>& values) {
    reinterpret_cast<void (*)(Vec<int>&)>(dlsym(plugin, "apply"))(values);
}

TEST(CpuDevice, RunsEachLibrarysOwnKernelForAsLongAsItIsLoaded) {
    Vec<int> values(1, Device::select("cpu"));
    void* const first = dlopen(PLUGIN2, RTLD_NOW | RTLD_GLOBAL);
    void* const second = dlopen(PLUGIN3, RTLD_NOW);
    ASSERT_TRUE(first != nullptr && second != nullptr) << dlerror();
    apply(first, values);
    Flow flow = record([&] { apply(second, values); });
    flow.run();
    EXPECT_EQ(values.get(0), 5);
    dlclose(second);
    EXPECT_TRUE(throws<InvalidArgument>([&] { flow.run(); }, {"has been unloaded"}));
    apply(first, values);
    EXPECT_EQ(values.get(0), 7);
}

}  // namespace
}  // namespace weft::test
