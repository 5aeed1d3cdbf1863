// The IR's text form: what `dump` writes, `parse` reads.

#include <gmock/gmock.h>

#include <weft/error.hpp>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/parse.hpp"
#include "compiler/targets/print.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::string_view every_form = R"ir(kernel f<(floats: x)> (floats: fast, cooperative)
  parameter0: span, written, size=4 align=4
  parameter1: tile memory, size=8 align=8
  root0: parameter0, size=0 align=4
  root1: table, size=3 align=1 element_size=1 data="a\000\377"
  root2: tile, size=64 align=16 word=16
  var0: f64
  message0: print "%d; \042@\012" @ "c:/a.cpp:3" arguments=1
  message1: mistake "{0}" element_size=4
code
  %0: u64 = builtin position.2  @ "c:/a.cpp:7"
  %1: u64 = add nsw %0, -1:u64
  %2: u64 = count root0  @ ""
  loop nounroll
    %3: bool = has_faulted launch
    if %3
      break
    else
      fault message1 %1, %2
    end_if
  end_loop
  %4: f32 = atomic fadd root0 bytes=4 align=4 %1, -0:f32  @ "b.hpp:1"
  %5: f32 = math fmax %4, 0x7fc00001:f32
  %6: f64 = select true, 1e-300:f64, -inf:f64
  set var0 %6
  %7: u32x2 = pack -2147483648, 7
  %8: u32 = extract #1 %7
  %9: u32 = print message0
  print_argument #0 %9, 0:u64
)ir";

TEST(TextForm, ReadsEachFieldAndWritesItBack) {
    const Kernel kernel = parse(every_form);
    EXPECT_EQ(dump(kernel), every_form);
    EXPECT_EQ(kernel.name, "f<(floats: x)>");
    EXPECT_EQ(kernel.roots[1], (Root{RootKind::table, 1, 3, 1, 0, std::string("a\0\xFF", 3)}));
    EXPECT_EQ(kernel.messages[0].text, "%d; \"@\n");
    EXPECT_EQ(describe_location(kernel, kernel.messages[0].location), "c:/a.cpp:3");
    EXPECT_EQ(kernel.code[1], (Instruction{.type = Type::u64, .immediate = UINT64_MAX}));
    EXPECT_EQ(kernel.code[2].mode, no_signed_wrap);
}

TEST(TextForm, HoldsTileMatrices) {
    constexpr std::string_view text = R"ir(kernel k (floats: exact, cooperative)
  parameter0: span, written, size=2 align=2
  root0: parameter0, size=0 align=2
  var0: matrix
code
  %0: axis = matrix_axis bf16 16 by 32 1:u64, 20:u64, 0:u64
  %1: matrix = matrix_load bf16 16 by 32 vetted=1 root0 0:u64, %0, %0
  %2: matrix = matrix_exchange bf16 16 by 32 axis=1 step=2 divergent %1
  set var0 %2
  matrix_store bf16 16 by 32 root0 0:u64, %0, %0, %2
)ir";
    EXPECT_EQ(dump(parse(text)), text);
    EXPECT_THROW(parse(std::string(text) + "%3: matrix = matrix_new f32 16 by 24"), CompileError);
}

/// Each instruction but the constants, with the constants that it uses in place of its operands.
std::vector<Instruction> without_numbering(const Kernel& kernel) {
    std::vector<Instruction> flat;
    std::vector<Value> places;
    for (const Instruction& in : kernel.code) {
        if (in.op != Op::constant) {
            Instruction renumbered = in;
            for (std::size_t i = 0; const Value input : in.inputs()) {
                const Instruction& source = kernel.code[input];
                renumbered.operands.at(i++) = places[input];
                if (source.op == Op::constant) {
                    renumbered.operands.at(i - 1) = 0;
                    flat.push_back({.type = source.type, .immediate = source.immediate});
                }
            }
            renumbered.location = kernel.locations[in.location].line;
            flat.push_back(renumbered);
        }
        places.push_back(static_cast<Value>(flat.size()));
    }
    return flat;
}

TEST(TextForm, KeepsAllOfTheMathsLibrary) {
    ASSERT_GT(codegen::math_library().size(), 50U);
    for (const Kernel& function : codegen::math_library()) {
        const Kernel read = parse(dump(function));
        EXPECT_EQ(dump(read), dump(function));
        EXPECT_TRUE(read.roots == function.roots) << function.name;
        EXPECT_TRUE(without_numbering(read) == without_numbering(function)) << function.name;
    }
}

TEST(TextForm, NamesTheLineAndTheCauseOfAnError) {
    const auto refuses = [](const std::string& text, const char* message) {
        EXPECT_THAT([&] { parse(text); },
                    testing::ThrowsMessage<CompileError>(testing::HasSubstr(message)))
            << text.substr(0, 200);
    };
    const std::string head = "; a comment\nkernel k (floats: exact)\n";
    const std::string code = head + "code\n";
    refuses("", "line 1: the text ends before 'code'");
    refuses("kernel k\n", "line 1: expected 'kernel NAME (floats: MODE)'");
    refuses(head + "var1: u32\n", "line 3: the next var is var0");
    refuses(head + "root0: parameter0, size=4 align=4\ncode\n",
            "line 3: a root names no parameter");
    refuses(head + "message0: fault \"open\n", "line 3: a string is not closed");
    refuses(code + "jump\n", "line 4: expected an operation, and got \"jump\"");
    refuses(code + "%a: u32 = add %b, 1\n", "line 4: %b is not defined");
    refuses(code + "%a: u32 = add 1, 1\n%a: u32 = add 1, 1\n", "line 5: %a is defined twice");
    refuses(code + "%a: u32 = add 4294967296, 1\n", "line 4: expected a number that fits its type");
    refuses(code + "%a: u32 = add 1 1\n", "line 4: expected the end of the line");
    refuses(code + "%a: u32x4 = pack 1, 2, 3, 4, 5\n", "line 4: there are too many operands");
    refuses(code + "fence\n%a: u32 = add 1, 1:u64\nfence\n", "line 5: a type does not fit");
    refuses(code + "loop\nfence\n", "line 5: a block is left open");
    refuses(code + std::string(max_text_bytes, '\n'), "longer than 16 MiB");

    std::string roots = head;
    for (std::size_t i = 0; i <= max_text_declarations; ++i) {
        roots += "root" + std::to_string(i) + ": local, size=4 align=4\n";
    }
    refuses(roots, "line 1027: too many roots");
}

}  // namespace
}  // namespace weft::detail::ir
