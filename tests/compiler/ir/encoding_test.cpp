// The verifier, the serialiser and the dump.

#include <gmock/gmock.h>

#include <weft/error.hpp>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/samples.hpp"
#include "compiler/ir/verify.hpp"

namespace weft::detail::ir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Kernel sample() {
    Kernel kernel = add_kernel(Type::f32, 4);
    kernel.identity = {"P1F", "P1S", {"f"}, {2, 1}};
    kernel.messages.push_back({MessageKind::print, "%d\n", 1, 1});
    kernel.roots.push_back({.kind = RootKind::table, .size = 3, .data = std::string("a\0\xFF", 3)});
    return kernel;
}

TEST(Serialization, KeepsEverything) {
    const Module module{sample(), add_kernel(Type::u64, 8)};
    EXPECT_EQ(deserialize(serialize(module) + "what follows"), module);
}

TEST(Serialization, RefusesAnotherVersion) {
    std::string bytes = serialize({sample()});
    ++bytes[module_magic.size()];
    EXPECT_THAT([&] { deserialize(bytes); }, ThrowsMessage<CompileError>(HasSubstr("version")));
}

TEST(Serialization, RefusesEveryTruncation) {
    const std::string bytes = serialize({sample()});
    for (std::size_t length = 0; length < bytes.size(); ++length) {
        EXPECT_THROW(deserialize(bytes.substr(0, length)), CompileError) << length;
    }
}

TEST(Serialization, DamageIsRefusedOrStillWellFormed) {
    const std::string bytes = serialize({sample()});
    int refused = 0;
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        std::string damaged = bytes;
        damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
        try {
            for (const Kernel& kernel : deserialize(damaged)) {
                EXPECT_THAT(dump(kernel), HasSubstr("code\n"));
            }
        } catch (const CompileError&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 4 * bytes.size());
}

void expect_malformed(const char* rule, const std::vector<Instruction>& added) {
    Kernel kernel = sample();
    kernel.code.insert(kernel.code.end(), added.begin(), added.end());
    EXPECT_THAT([&] { verify(kernel); }, ThrowsMessage<CompileError>(HasSubstr(rule)));
}

TEST(Verifier, NamesTheBrokenRule) {
    const auto next = static_cast<Value>(sample().code.size());
    const Instruction truth{.op = Op::constant, .type = Type::boolean, .immediate = 1};
    expect_malformed("type does not fit",
                     {{.op = Op::add, .type = Type::u32, .operands = operands_of(0, 0)}});
    expect_malformed("missing", {{.op = Op::add, .type = Type::u64, .operands = operands_of(0)}});
    expect_malformed(
        "not visible",
        {{.op = Op::loop},
         truth,
         {.op = Op::end_loop},
         {.op = Op::invert, .type = Type::boolean, .operands = operands_of(next + 1)}});
    expect_malformed("left open", {{.op = Op::loop}});
    expect_malformed("another kind", {{.op = Op::loop}, {.op = Op::end_if}});
    expect_malformed("outside a loop", {{.op = Op::break_}});
    expect_malformed("no such variable", {{.op = Op::get, .type = Type::u32}});
    expect_malformed("width", {{.op = Op::load,
                                .type = Type::f32,
                                .bytes = 2,
                                .alignment = 2,
                                .operands = operands_of(0)}});
    expect_malformed("200 deep", std::vector<Instruction>(max_nesting + 1, {.op = Op::loop}));
}

TEST(Dump, ShowsInstructionsWithTheirLines) {
    EXPECT_THAT(dump(sample()),
                HasSubstr("  %0: f32 = load root0 bytes=4 align=4 0:u64  @ \"add.cpp:7\"\n"
                          "  %1: f32 = load root1 bytes=4 align=4 0:u64\n"
                          "  %2: f32 = fadd %0, %1\n"
                          "  store root1 bytes=4 align=4 0:u64, %2\n"));
}

}  // namespace
}  // namespace weft::detail::ir
