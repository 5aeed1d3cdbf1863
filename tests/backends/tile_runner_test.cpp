#include "backends/cpu/tile_runner.hpp"

#include <stdexcept>

#include <gtest/gtest.h>

#include <weft/detail/collectives.hpp>

namespace weft::test {
namespace {

TEST(CpuTiles, AnExceptionBecomesAFaultOfItsThread) {
    detail::KernelSite site{.run_on_cpu = [](const detail::CpuWork& work) {
        detail::tile_sync({__FILE__, __LINE__});
        if (work.begin == 2) {
            throw std::out_of_range("no such element");
        }
        detail::tile_sync({__FILE__, __LINE__});
    }};
    detail::cpu::TileRunner runner(site, {.extents = {8, 1, 1}, .tile = {4, 1, 1}});
    try {
        runner.run({1, 0, 0});
        FAIL() << "nothing was thrown";
    } catch (const detail::ThreadFault& fault) {
        EXPECT_EQ(fault.message, "an exception was thrown: no such element");
        EXPECT_EQ(fault.position[0], 6);
    }
    EXPECT_EQ(detail::cpu::KernelScope::current, nullptr);
}

}  // namespace
}  // namespace weft::test
