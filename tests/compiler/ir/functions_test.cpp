#include <gmock/gmock.h>

#include <weft/error.hpp>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/parse.hpp"
#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/functions.hpp"
#include "compiler/ir/interprocedural/clone_functions.hpp"
#include "compiler/ir/interprocedural/propagate_arguments.hpp"
#include "compiler/ir/verify.hpp"

namespace weft::detail::ir {
namespace {

TEST(IrFunctions, BuilderForgetsOnlyWhatACallMayAssign) {
    Kernel kernel;
    Builder b(kernel);
    const Variable shared = b.variable_from(b.u32(1));
    const Variable own = b.variable_from(b.u32(2));
    const Value function = define_function(b, {}, [&](std::span<const Value>) {
        EXPECT_EQ(b.at(b.get(own)).op, Op::get);
        b.set(shared, b.u32(3));
        return std::vector<Value>{};
    });
    b.set(shared, b.u32(4));
    EXPECT_EQ(b.constant_of(b.get(shared)), 4U);
    b.when(b.op_with(Op::eq, b.builtin(Builtin::index), 0),
           [&] { call_function(b, function, {}); });
    EXPECT_EQ(b.at(b.get(shared)).op, Op::get);
    EXPECT_EQ(b.constant_of(b.get(own)), 2U);
    verify(kernel);
}

TEST(IrFunctions, LinkingBringsAFunctionWithItsOwnFunctionsAndFaults) {
    const Kernel library = parse(R"(kernel f (floats: exact)
        message0: fault "no" @ "f.cpp:2"
        code
        %fail: function = function
          fault message0 @ "f.cpp:2"
        end_function
        %x: u32 = input #0 @ ""
        %call: results = call %fail
        output %x
        output #1 1.5:f32)");
    Kernel kernel{.name = "k", .messages = {{.text = "mine"}}};
    Builder b(kernel);
    const Rule copy = [](Builder& builder, const Instruction& in, Value) {
        return builder.emit(in);
    };
    const Value function = link_function(b, library, std::array{Type::u32}, copy);
    call_function(b, function, std::array{b.u32(7)});
    EXPECT_EQ(dump(deserialize(serialize({kernel})).at(0)), R"(kernel k (floats: contract)
  var0: u32
  var1: f32
  message0: fault "mine"
  message1: fault "no" @ "f.cpp:2"
code
  %0: function = function
    fault message1  @ "f.cpp:2"
  end_function
  %1: function = function
    %2: u32 = parameter
    %3: results = call %0  @ ""
    set var0 %2
    set var1 1.5:f32
    output %2
    output #1 1.5:f32
  end_function
  %4: function = bind %1, 7
  %5: results = call %4
  %6: u32 = result #0 %5
  %7: f32 = result #1 %5
)");
}

TEST(IrFunctions, PropagatesOnlyTheArgumentsOnWhichAllCallsAgree) {
    Kernel kernel = parse(R"(kernel k (floats: exact)
        root0: local, size=4 align=4
        code
        %inner: function = function
          %same: u64 = parameter
          %differs: u32 = parameter
          store root0 bytes=4 align=4 %same, %differs
        end_function
        %outer: function = function
          %passed: u64 = parameter
          %a: function = bind %inner, %passed
          %b: function = bind %a, 1
          %c: results = call %b
        end_function
        %d: function = bind %outer, 0:u64
        %e: results = call %d
        %f: function = bind %inner, 0:u64
        %g: function = bind %f, 2
        %h: results = call %g)");
    propagate_arguments(kernel);
    verify(kernel);
    EXPECT_EQ(std::ranges::count(kernel.code, Op::parameter, &Instruction::op), 1);
    EXPECT_THAT(dump(kernel), testing::HasSubstr("store root0 bytes=4 align=4 0:u64, %1\n"));
}

TEST(IrFunctions, ClonesForEachPointerButNotForOtherNumbers) {
    const auto copies_for = [](std::initializer_list<std::uint64_t> arguments) {
        Kernel kernel{.roots = {{.size = 8}, {.size = 8}}};
        Builder b(kernel);
        const Value function =
            define_function(b, std::array{Type::u64},
                            [](std::span<const Value> given) { return std::vector{given[0]}; });
        for (const std::uint64_t argument : arguments) {
            call_function(b, function, std::array{b.u64(argument)});
        }
        clone_functions(kernel);
        verify(kernel);
        return std::ranges::count(kernel.code, Op::function, &Instruction::op);
    };
    EXPECT_EQ(copies_for({pointer_tag(0), pointer_tag(1), pointer_tag(0)}), 2);
    EXPECT_EQ(copies_for({1, 2, 3}), 1);
}

TEST(IrFunctions, VerifierNamesTheBrokenRule) {
    const auto refuses = [](const std::string& code, const char* rule) {
        EXPECT_THAT([&] { parse("kernel k (floats: exact)\ncode\n" + code); },
                    testing::ThrowsMessage<CompileError>(testing::HasSubstr(rule)))
            << code;
    };
    const std::string open = "%f: function = function\n";
    const std::string whole = open + "%p: u32 = parameter\noutput %p\nend_function\n";
    const std::string bound = whole + "%b: function = bind %f, 1\n";
    const std::string called = bound + "%c: results = call %b\n";
    refuses(open + "%c: results = call %f\n", "not visible");
    refuses(open + "%g: function = function\n", "in another function");
    refuses("loop\n" + open, "lies in a loop");
    refuses(open + "barrier\n", "can't hold");
    refuses(open + "if true\noutput 1\n", "outermost block");
    refuses("%p: u32 = parameter\n", "outermost block");
    refuses(whole + "%c: results = call %f\n", "don't fit");
    refuses(whole + "%b: function = bind %f, %f\n", "type does not fit");
    refuses(called + "%r: f32 = result #0 %c\n", "no such result");
    refuses(called + "%d: results = call %b\n", "between a call and its arguments");
    refuses(called + "%a: function = bind %f, 2\n%d: results = call %a\n%r: u32 = result #0 %c\n",
            "before a call's result");
}

}  // namespace
}  // namespace weft::detail::ir
