#pragma once

#include <gtest/gtest.h>

#include <weft/device.hpp>

#include "backends/metal/frameworks.hpp"

namespace weft::test {

class OnStandIn : public testing::Test {
protected:
    void SetUp() override {
        if (device.api() != Api::metal || !device.info().software) {
            GTEST_SKIP() << "it needs the stand-in for Metal";
        }
    }

    /// One of the stand-in's counts, or switches.
    static long& counter(const char* name) {
        return *detail::metal::mtl().library.require<long*(const char*)>("weft_stand_in_count")(
            name);
    }

    /// How far a count grows while `work` runs.
    static long growth(const char* name, const auto& work) {
        const long before = counter(name);
        work();
        return counter(name) - before;
    }

    const Device device = Device::current();
};

}  // namespace weft::test
