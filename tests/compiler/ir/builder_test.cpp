#include <gtest/gtest.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/verify.hpp"

namespace weft::detail::ir {
namespace {

class Building : public testing::Test {
protected:
    void TearDown() override { verify(kernel); }

    Kernel kernel;
    Builder b{kernel};
    Value narrow = b.builtin(Builtin::local_index);
    Value wide = b.builtin(Builtin::index);
};

TEST_F(Building, FoldsConstantsInTheirWidth) {
    EXPECT_EQ(b.constant_of(b.op_with(Op::add, b.u32(0xFFFFFFFF), 2)), 1U);
    EXPECT_EQ(b.constant_of(b.op_with(Op::ashr, b.u32(0x80000000), 31)), 0xFFFFFFFFU);
    EXPECT_EQ(b.constant_of(b.op(Op::slt, b.u32(0xFFFFFFFF), b.u32(0))), 1U);
    EXPECT_EQ(b.constant_of(b.op_with(Op::udiv, b.u32(1), 0)), std::nullopt);
}

TEST_F(Building, NarrowsOnlyWhatFits) {
    const Value small = b.op(Op::zext, narrow);
    EXPECT_EQ(b.at(b.op_with(Op::udiv, small, 7)).op, Op::zext);
    EXPECT_EQ(b.at(b.op_with(Op::udiv, wide, 7)).op, Op::udiv);
    EXPECT_EQ(b.at(b.op_with(Op::add, small, 1)).op, Op::add);
    EXPECT_EQ(b.at(b.op_with(Op::add, b.op_with(Op::lshr, small, 1), 1)).op, Op::zext);
}

TEST_F(Building, ComputesAnIntBetweenTwoShiftsIn32Bits) {
    const Value raised = b.op_with(Op::shl, wide, 32);
    const auto lowered = [&](std::uint64_t added) {
        return b.op_with(Op::ashr, b.op_with(Op::add, raised, added), 32);
    };
    const Value next = b.op(Op::sext, b.op_with(Op::add, b.op(Op::trunc, wide), 1));
    EXPECT_EQ(lowered(std::uint64_t{1} << 32), next);
    const Value scaled = b.op_with(Op::mul, b.op(Op::sext, b.op(Op::trunc, wide)), 4);
    EXPECT_EQ(b.op_with(Op::ashr, raised, 30), scaled);
    EXPECT_EQ(b.at(lowered(1)).op, Op::ashr);
}

TEST_F(Building, SharesValuesOnlyWhereTheyAreVisible) {
    const Value outside = b.op_with(Op::mul, wide, 3);
    Value inside = no_value;
    b.when(b.op_with(Op::eq, narrow, 0), [&] {
        EXPECT_EQ(b.op_with(Op::mul, wide, 3), outside);
        inside = b.op_with(Op::mul, wide, 5);
    });
    EXPECT_NE(b.op_with(Op::mul, wide, 5), inside);
}

TEST_F(Building, ForgetsVariablesThatMayHaveChanged) {
    const Variable variable = b.variable_from(narrow);
    EXPECT_EQ(b.get(variable), narrow);
    b.branch(b.op_with(Op::eq, narrow, 0), [&] { b.set(variable, b.u32(1)); }, [] {});
    EXPECT_EQ(b.at(b.get(variable)).op, Op::get);
    b.set(variable, narrow);
    b.loop([&] {
        EXPECT_EQ(b.at(b.get(variable)).op, Op::get);
        b.break_if(b.boolean(true));
    });
}

}  // namespace
}  // namespace weft::detail::ir
