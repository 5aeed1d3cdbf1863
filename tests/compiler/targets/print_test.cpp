// What the printer decides. A barrier that orders too little would pass on most drivers, so the
// conformance tests can't be relied on to find it.

#include <gtest/gtest.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/formats/parse.hpp"
#include "compiler/passes/specialize.hpp"
#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"

namespace weft::detail::ir {
namespace {

/// For each barrier of a kernel, `f` if it orders buffers and otherwise `t`; then `c` if a buffer
/// is coherent. In `steps`, `|` is a barrier, `F` a fence, `w` a write to one buffer, `r` a read of
/// another, and brackets are a loop.
std::string barriers_of(std::string_view steps) {
    Kernel kernel{.cooperative = true,
                  .parameters = {{Binding::span, false, 4, 4}, {Binding::span, true, 4, 4}}};
    Builder b(kernel);
    const Address in{b.add_root({.kind = RootKind::argument}), b.u64(0), 4};
    const Address out{b.add_root({.kind = RootKind::argument, .index = 1}), b.u64(0), 4};
    const Variable word = b.variable_from(b.u32(0));
    for (const char step : steps) {
        switch (step) {
        case '|': b.emit({.op = Op::barrier}); break;
        case 'F': b.emit({.op = Op::fence}); break;
        case 'w': b.store(4, out, b.get(word)); break;
        case 'r': b.set(word, b.op(Op::add, b.get(word), b.load(Type::u32, 4, in))); break;
        case '[': b.emit({.op = Op::loop}); break;
        default: b.break_if(b.op_with(Op::eq, b.get(word), 7)); b.emit({.op = Op::end_loop});
        }
    }
    const Target target{.language = codegen::glsl};
    const std::string text =
        codegen::print(specialize(kernel, {.rank = 1, .arguments = {{}, {}}}, target), target);
    std::string found;
    for (std::size_t at = text.find("_barrier();"); at != std::string::npos;
         at = text.find("_barrier();", at + 1)) {
        found += text[at - std::string_view("full").size()];
    }
    return text.find("coherent buffer") != std::string::npos ? found + 'c' : found;
}

TEST(Printing, ABarrierOrdersOnlyAWrittenBufferThatIsReachedOnBothSides) {
    EXPECT_EQ(barriers_of("r|r|w|"), "ttt");
    EXPECT_EQ(barriers_of("r|w||w|"), "tfftc");
    EXPECT_EQ(barriers_of("[r|]|w"), "tt");
    EXPECT_EQ(barriers_of("|[|[rw]|]|"), "tfftc");
    EXPECT_EQ(barriers_of("w|F"), "fc");
}

TEST(Printing, AWorkaroundReachesOnlyItsOwnDriver) {
    const Kernel kernel = parse(R"(kernel k (floats: exact)
        parameter0: span, size=4 align=4
        parameter1: span, written, size=4 align=4
        root0: parameter0, size=0 align=4
        root1: parameter1, size=0 align=4
        var0: u32
        code
        %x: u32 = load root1 bytes=4 align=4 0:u64
        set var0 %x
        %zero: bool = eq %x, 0
        if %zero
          %y: u32 = load root0 bytes=4 align=4 0:u64
          set var0 %y
        end_if
        %z: u32 = get var0
        store root1 bytes=4 align=4 0:u64, %z)");
    for (const DriverId driver : {DriverId::nvidia_opencl, DriverId::pocl, DriverId::other}) {
        const Target target{.language = codegen::opencl_c, .workarounds = {driver}};
        const std::string text =
            codegen::print(specialize(kernel, {.rank = 1, .arguments = {{}, {}}}, target), target);
        const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
        EXPECT_EQ(has("u32 var0 = 0u;"), driver == DriverId::nvidia_opencl);
        EXPECT_EQ(has("const u8* restrict"), driver != DriverId::nvidia_opencl);
        EXPECT_EQ(has("#define WEFT_WIDE_TGAMMA 1"), driver == DriverId::pocl);
    }
}

TEST(Printer, TakesAFunctionsAccessToLieOnBothSidesOfABarrier) {
    const Kernel kernel = parse(R"(kernel k (floats: contract, cooperative, unchecked)
        parameter0: span, written, size=4 align=4
        root0: parameter0, size=0 align=4
        code
        %write: function = function
          store root0 bytes=4 align=4 0:u64, 1
        end_function
        %before: results = call %write
        barrier
        %after: results = call %write)");
    const Target target{.language = codegen::glsl};
    const std::string text =
        codegen::print(specialize(kernel, {.rank = 1, .arguments = {{}}}, target), target);
    EXPECT_NE(text.find("full_barrier();"), std::string::npos);
}

}  // namespace
}  // namespace weft::detail::ir
