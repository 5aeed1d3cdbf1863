// What the JIT decides. The conformance tests check that its results are right.

#include <gmock/gmock.h>

#include <weft/error.hpp>

#include "compiler/ir/formats/parse.hpp"
#include "compiler/ir/samples.hpp"
#include "compiler/passes/specialize.hpp"
#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "harness/fixtures.hpp"

namespace weft::detail::ir {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Specialization line_of_threads(bool aligned) {
    return {.tile = {256, 1, 1}, .rank = 1, .arguments = {{.aligned = true}, {.aligned = aligned}}};
}

auto count_accesses(const DeviceProgram& program, Op op, unsigned bytes) {
    return std::ranges::count_if(program.kernel.code, [&](const Instruction& in) {
        return in.op == op && in.bytes == bytes &&
               program.kernel.roots[in.root].kind == RootKind::buffer;
    });
}

TEST(Specializing, GivesAThreadSixteenBytesOfEachBuffer) {
    for (const Language& language : {codegen::cuda_cpp, codegen::opencl_c, codegen::glsl}) {
        for (const unsigned bytes : {1, 2, 4, 8}) {
            const DeviceProgram program = specialize(add_kernel(integer_for(bytes), bytes),
                                                     line_of_threads(true), {.language = language});
            EXPECT_EQ(program.elements_per_thread, 16 / bytes);
            EXPECT_EQ(count_accesses(program, Op::load, 16), 2);
            EXPECT_EQ(count_accesses(program, Op::store, 16), 1);
        }
    }
}

TEST(Specializing, LeavesMisalignedBuffersNarrow) {
    const DeviceProgram program =
        specialize(add_kernel(Type::f32, 4), line_of_threads(false), {codegen::cuda_cpp});
    EXPECT_EQ(program.elements_per_thread, 1U);
    EXPECT_EQ(count_accesses(program, Op::load, 16), 0);
}

TEST(Specializing, GivesRegistersToAThreadThatWalksASegment) {
    const auto prefers_registers = [](const std::string& start) {
        const Kernel kernel = parse(R"(kernel k (floats: contract)
            parameter0: span, written, size=4 align=4
            root0: parameter0, size=0 align=4
            var0: u32
            code
            %first: u32 = load root0 bytes=4 align=4 0:u64
            set var0 )" + start + R"(
            loop
            %k: u32 = get var0
            %wide: u64 = zext %k
            %offset: u64 = mul %wide, 4:u64
            %last: u32 = load root0 bytes=4 align=4 %offset
            %ends: bool = eq %last, %first
            if %ends
            break
            end_if
            %next: u32 = add %k, 1
            set var0 %next
            end_loop
            )");
        return specialize(kernel, line_of_threads(true), {codegen::cuda_cpp}).resident_tiles == 1;
    };
    EXPECT_TRUE(prefers_registers("%first"));
    EXPECT_FALSE(prefers_registers("1"));
}

TEST(Specializing, MergesArgumentsThatCoincide) {
    Specialization facts = line_of_threads(true);
    facts.arguments[1].same_as = 0;
    const DeviceProgram program = specialize(add_kernel(Type::f32, 4), facts, {codegen::cuda_cpp});
    ASSERT_EQ(program.buffers.size(), 1U);
    EXPECT_TRUE(program.buffers[0].written);
}

TEST(Specializing, SpillsWhatTheBlockHasNoRoomFor) {
    const DeviceProgram program = specialize(add_kernel(Type::f32, 4), line_of_threads(true),
                                             {.language = codegen::glsl, .max_direct_bytes = 16});
    EXPECT_EQ(program.direct_bytes, 16U);
    EXPECT_EQ(program.spilled_bytes, 16U);
    EXPECT_EQ(program.buffers.back().source, ProgramBuffer::Origin::spill);
}

TEST(Specializing, LeavesOutAValuesUnreadWordsRatherThanSpill) {
    Kernel kernel{.parameters = {{Binding::value, false, 404, 4}, {Binding::span, true, 4, 4}}};
    Builder b(kernel);
    const std::uint32_t value = b.add_root({.kind = RootKind::argument, .size = 404});
    const std::uint32_t out = b.add_root({.kind = RootKind::argument, .index = 1});
    for (const std::uint64_t offset : {20, 24, 400}) {
        b.store(4, {out, b.u64(offset), 4}, b.load(Type::u32, 4, {value, b.u64(offset), 4}));
    }
    const DeviceProgram program =
        specialize(kernel, line_of_threads(true), {.language = codegen::glsl});
    EXPECT_EQ(program.spilled_bytes, 0U);
    const auto part = [](std::uint32_t start, std::uint32_t size) {
        return testing::Contains(AllOf(testing::Field(&ArgumentField::start, start),
                                       testing::Field(&ArgumentField::size, size)));
    };
    EXPECT_THAT(program.fields, AllOf(part(16, 16), part(400, 4)));
}

TEST(Specializing, ReadsTileMemoryByVectorsInAShortLoop) {
    Kernel kernel{.cooperative = true,
                  .parameters = {{Binding::tile_memory, true, 4, 4}, {Binding::span, true, 4, 4}}};
    Builder b(kernel);
    const std::uint32_t memory = b.add_root({.kind = RootKind::argument});
    const std::uint32_t out = b.add_root({.kind = RootKind::argument, .index = 1});
    const Variable next = b.variable_from(b.u64(0));
    b.loop([&] {
        const Value offset = b.get(next);
        b.break_if(b.op_with(Op::eq, offset, 32));
        b.store(4, {out, offset, 4}, b.load(Type::u32, 4, {memory, offset, 4}));
        b.set(next, b.op_with(Op::add, offset, 4));
    });
    Specialization facts = line_of_threads(true);
    facts.arguments[0].count = 8;
    facts.unchecked = true;
    const Kernel result = specialize(kernel, facts, {.language = codegen::glsl}).kernel;
    EXPECT_FALSE(result.contains(Op::loop));
    EXPECT_EQ(result.roots[memory].word, wide_bytes);
}

TEST(Specializing, EmulatesOnlyWhatTheDeviceLacks) {
    const Target lesser{.language = codegen::glsl,
                        .f64 = false,
                        .small_integers = false,
                        .math_library = codegen::math_library};
    EXPECT_FALSE(
        specialize(add_kernel(Type::f32, 4), line_of_threads(true), lesser).emulates_doubles);
    const DeviceProgram wide = specialize(add_kernel(Type::f64, 8), line_of_threads(true), lesser);
    EXPECT_TRUE(wide.emulates_doubles);
    EXPECT_EQ(std::ranges::count(wide.kernel.code, Type::f64, &Instruction::type), 0);
    const Kernel narrow =
        specialize(add_kernel(Type::u32, 1), line_of_threads(false), lesser).kernel;
    EXPECT_EQ(std::ranges::count(narrow.code, 1, &Instruction::bytes), 0);
}

TEST(Specializing, NamesTheEntryAsTheLanguageRequires) {
    const Kernel kernel = add_kernel(Type::f32, 4);
    EXPECT_EQ(specialize(kernel, line_of_threads(true), {codegen::opencl_c}).entry, "weft_add");
    EXPECT_EQ(specialize(kernel, line_of_threads(true), {codegen::glsl}).entry, "main");
}

// A new language must state each of its capabilities.
static_assert(!std::is_default_constructible_v<Required<bool>>);

std::string dumped_with(const std::string& setting) {
    const test::ScopedVariable variable("WEFT_DUMP_IR", setting);
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(specialize(add_kernel(Type::f32, 4), line_of_threads(true), {codegen::glsl}));
    return testing::internal::GetCapturedStderr();
}

TEST(Specializing, DumpsTheIrAfterThePassesThatAreNamed) {
    EXPECT_EQ(dumped_with(""), "");
    EXPECT_THAT(dumped_with("contract, merge_accesses"),
                AllOf(testing::StartsWith("; after contract\nkernel add "),
                      HasSubstr("; after merge_accesses\n"), HasSubstr("bytes=16"),
                      testing::Not(HasSubstr("bind_facts"))));
    const std::string all = dumped_with("all");
    for (const Pass& pass : pipeline()) {
        EXPECT_THAT(all, HasSubstr("; after " + std::string(pass.name)));
    }
    const test::ScopedVariable misspelt("WEFT_DUMP_IR", "merge");
    EXPECT_THAT(
        [] { specialize(add_kernel(Type::f32, 4), line_of_threads(true), {codegen::glsl}); },
        testing::ThrowsMessage<InvalidArgument>(HasSubstr("\"merge\"")));
}

}  // namespace
}  // namespace weft::detail::ir
