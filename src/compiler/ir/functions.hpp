// Functions and calls.
//
//   %twice: function = function          %bound: function = bind %twice, %x
//     %a: f32 = parameter                %call: results = call %bound
//     %b: f32 = fadd %a, %a              %y: f32 = result #0 %call
//     output %b
//   end_function
//
// A function is a block of its kernel's code, and a value. Like any block it sees the values before
// it, and shares the kernel's roots, variables and messages. So a pass that rewrites instructions
// one by one, or that starts a kernel with values of its own, needs to know nothing about calls.
// Only the printers make a function stand alone.
//
// A function is visible only past its end, so there is no recursion, and its locals can be roots
// of the kernel. It holds no barrier, shuffle or ballot. No other call comes between a call and its
// arguments or results. Portable IR defines its functions first, and shares no variable or value
// with them.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace weft::detail::ir {

struct FunctionType {
    std::vector<Type> parameters;
    std::vector<Type> results;
};

FunctionType type_of_function(const Kernel& kernel, Value function);

/// Emits a function and returns it. `body` is given its parameters, and returns its results.
Value define_function(Builder& builder, std::span<const Type> parameters,
                      const std::function<std::vector<Value>(std::span<const Value>)>& body);

/// Emits a call, and returns its results.
std::vector<Value> call_function(Builder& builder, Value function,
                                 std::span<const Value> arguments);

/// A call, taken apart.
struct CallSite {
    Value function;
    std::vector<Value> arguments;
};

CallSite call_site(const Kernel& kernel, const Instruction& call);

/// Says where values and control pass between functions. It gives the `parameter` of each `bind`,
/// the `output` of each `result`, and the `function` of each `call` and `end_function`. The
/// first two have no match if the function's block has been emptied.
std::vector<Value> match_calls(const Kernel& kernel);

// A library function is a `Kernel` of its own, with `input`s and `output`s, whose roots are locals
// and tables. These two bring one into the builder's kernel, each instruction through `rule`.

/// Makes it a function of the kernel, with its source lines, and returns that. It may define
/// functions itself.
Value link_function(Builder& builder, const Kernel& library_function,
                    std::span<const Type> parameters, const Rule& rule);

/// Emits its code in place, at the source line of `location`, and returns its results. It must
/// define no functions.
std::vector<Value> inline_function(Builder& builder, const Kernel& library_function,
                                   std::span<const Value> arguments, std::uint32_t location,
                                   const Rule& rule);

}  // namespace weft::detail::ir
