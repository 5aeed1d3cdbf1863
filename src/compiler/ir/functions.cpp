#include "compiler/ir/functions.hpp"

#include <map>
#include <utility>

namespace weft::detail::ir {
namespace {

/// Copies a library function's declarations into a kernel, and renumbers its code to suit.
class FunctionImporter {
public:
    FunctionImporter(Builder& builder, const Kernel& callee, std::vector<std::uint32_t> locations)
        : b_(builder),
          callee_(callee),
          first_variable_(builder.kernel().variables.size()),
          locations_(std::move(locations)) {
        Kernel& kernel = builder.kernel();
        kernel.variables.insert(kernel.variables.end(), callee.variables.begin(),
                                callee.variables.end());
        for (const Root& root : callee.roots) {
            roots_.push_back(root.kind == RootKind::table ? intern(kernel.roots, root)
                                                          : builder.add_root(root));
        }
    }

    Instruction import(Instruction in) {
        in.location = locations_[in.location];
        b_.set_location(in.location);
        in.root = has_root(in.op) ? roots_[in.root] : 0;
        if (in.op == Op::get || in.op == Op::set) {
            in.immediate += first_variable_;
        } else if (in.op == Op::fault || in.op == Op::print) {
            Message message = callee_.messages[in.immediate];
            message.location = locations_[message.location];
            in.immediate = intern(b_.kernel().messages, message);
        }
        return in;
    }

    /// Emits the code past the instructions whose values `earlier` has, and returns its results.
    std::vector<Value> emit_body(std::span<const Value> earlier, std::span<const Value> arguments,
                                 const Rule& rule) {
        // A library function may give a result at several places.
        std::map<std::uint64_t, Variable> outputs;
        replay(b_, callee_.code, [&](Builder& b, const Instruction& given, Value original) {
            if (original < earlier.size()) {
                return earlier[original];
            }
            const Instruction in = import(given);
            if (in.op != Op::output) {
                return in.op == Op::input ? arguments[in.immediate] : rule(b, in, original);
            }
            if (!outputs.contains(in.immediate)) {
                outputs[in.immediate] = b.variable(b.type(in.operands[0]));
            }
            b.set(outputs[in.immediate], in.operands[0]);
            return no_value;
        });
        std::vector<Value> results;
        results.reserve(outputs.size());
        for (const auto& [number, variable] : outputs) {
            results.push_back(b_.get(variable));
        }
        return results;
    }

private:
    Builder& b_;
    const Kernel& callee_;
    std::size_t first_variable_;
    std::vector<std::uint32_t> roots_;
    std::vector<std::uint32_t> locations_;
};

}  // namespace

FunctionType type_of_function(const Kernel& kernel, Value function) {
    FunctionType type;
    for (Value i = function; kernel.code[i].op != Op::end_function; ++i) {
        const Instruction& in = kernel.code[i];
        if (in.op == Op::parameter) {
            type.parameters.push_back(in.type);
        } else if (in.op == Op::output) {
            type.results.push_back(kernel.code[in.operands[0]].type);
        }
    }
    return type;
}

Value define_function(Builder& builder, std::span<const Type> parameters,
                      const std::function<std::vector<Value>(std::span<const Value>)>& body) {
    const Value function = builder.emit({.op = Op::function, .type = Type::function});
    std::vector<Value> given;
    for (const Type type : parameters) {
        given.push_back(builder.emit({.op = Op::parameter, .type = type}));
    }
    for (std::uint64_t number = 0; const Value result : body(given)) {
        builder.emit({.op = Op::output, .operands = operands_of(result), .immediate = number++});
    }
    builder.emit({.op = Op::end_function});
    return function;
}

std::vector<Value> call_function(Builder& builder, Value function,
                                 std::span<const Value> arguments) {
    Value bound = function;
    for (const Value argument : arguments) {
        bound = builder.op(Op::bind, bound, argument);
    }
    const Value call = builder.op(Op::call, bound);
    std::vector<Value> results;
    for (const Type type : type_of_function(builder.kernel(), function).results) {
        results.push_back(builder.emit({.op = Op::result,
                                        .type = type,
                                        .operands = operands_of(call),
                                        .immediate = results.size()}));
    }
    return results;
}

CallSite call_site(const Kernel& kernel, const Instruction& call) {
    CallSite site{call.operands[0], {}};
    while (kernel.code[site.function].op == Op::bind) {
        site.arguments.push_back(kernel.code[site.function].operands[1]);
        site.function = kernel.code[site.function].operands[0];
    }
    std::ranges::reverse(site.arguments);
    return site;
}

std::vector<Value> match_calls(const Kernel& kernel) {
    struct Interface {
        std::vector<Value> parameters;
        std::vector<Value> outputs;
    };
    std::map<Value, Interface> interfaces;
    std::vector<Value> matches(kernel.code.size(), no_value);
    Value open = no_value;
    for (Value i = 0; const Instruction& in : kernel.code) {
        switch (in.op) {
        case Op::function: open = i; break;
        case Op::end_function: matches[i] = std::exchange(open, no_value); break;
        case Op::parameter: interfaces[open].parameters.push_back(i); break;
        case Op::output: interfaces[open].outputs.push_back(i); break;
        case Op::result: {
            const std::vector<Value>& outputs = interfaces[matches[in.operands[0]]].outputs;
            matches[i] = outputs.empty() ? no_value : outputs[in.immediate];
            break;
        }
        case Op::call: {
            matches[i] = call_site(kernel, in).function;
            const std::vector<Value>& parameters = interfaces[matches[i]].parameters;
            Value bind = in.operands[0];
            for (std::size_t n = parameters.size(); n-- > 0; bind = kernel.code[bind].operands[0]) {
                matches[bind] = parameters[n];
            }
            break;
        }
        default: break;
        }
        ++i;
    }
    return matches;
}

Value link_function(Builder& builder, const Kernel& library_function,
                    std::span<const Type> parameters, const Rule& rule) {
    Kernel& kernel = builder.kernel();
    std::vector<std::uint32_t> locations;
    for (Location location : library_function.locations) {
        location.file = intern(kernel.files, library_function.files[location.file]);
        location.caller = location.caller == 0 ? 0 : locations[location.caller];
        locations.push_back(intern(kernel.locations, location));
    }
    FunctionImporter importer(builder, library_function, std::move(locations));
    // Functions don't nest, so those that it defines go ahead of it.
    const std::span<const Instruction> code = library_function.code;
    const auto last =
        std::ranges::find(code.rbegin(), code.rend(), Op::end_function, &Instruction::op);
    std::vector<Value> earlier(code.rend() - last, no_value);
    replay(builder, code.first(earlier.size()),
           [&](Builder& b, const Instruction& in, Value original) {
               return earlier[original] = rule(b, importer.import(in), original);
           });
    return define_function(builder, parameters, [&](std::span<const Value> arguments) {
        return importer.emit_body(earlier, arguments, rule);
    });
}

std::vector<Value> inline_function(Builder& builder, const Kernel& library_function,
                                   std::span<const Value> arguments, std::uint32_t location,
                                   const Rule& rule) {
    return FunctionImporter(builder, library_function,
                            std::vector(library_function.locations.size(), location))
        .emit_body({}, arguments, rule);
}

}  // namespace weft::detail::ir
