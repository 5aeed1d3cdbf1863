// See Cooper, Hall and Kennedy, "Procedure Cloning", 1992. An access through a pointer into one of
// n roots is a branch with n sides, so n copies that have no such branches are hardly more code.

#include "compiler/ir/interprocedural/clone_functions.hpp"

#include <map>
#include <optional>
#include <utility>

#include "compiler/ir/functions.hpp"

namespace weft::detail::ir {
namespace {

/// Several pointers can have very many combinations. The calls past these share one more copy.
constexpr std::size_t max_clones = 24;

class FunctionCloner {
public:
    explicit FunctionCloner(Kernel& kernel)
        : kernel_(kernel), original_(kernel), ends_(match_blocks(kernel.code)) {}

    void run() {
        Value start = 0;
        while (start < original_.code.size() && original_.code[start].op == Op::function) {
            start = static_cast<Value>(ends_[start] + 1);
        }
        kernel_.code.clear();
        kernel_.variables.clear();
        copy(start, original_.code.size(), {});
    }

private:
    /// For each parameter, the tagged pointer that it is known to be.
    using Pointers = std::vector<std::optional<std::uint64_t>>;

    bool is_pointer(std::uint64_t bits) const {
        const auto roots = static_cast<std::uint32_t>(original_.roots.size());
        return pointer_tag(0) <= bits && bits < pointer_tag(roots);
    }

    Value clone(Value function, Pointers pointers) {
        std::map<Pointers, Value>& clones = clones_[function];
        if (clones.size() >= max_clones && !clones.contains(pointers)) {
            std::ranges::fill(pointers, std::nullopt);
        }
        if (!clones.contains(pointers)) {
            clones[pointers] = copy(function, ends_[function] + 1, pointers);
        }
        return clones[pointers];
    }

    /// Clones what some code calls. Returns each clone, by the instruction that names its function.
    std::map<Value, Value> clone_callees(Value begin, std::size_t end, const Pointers& parameters) {
        std::map<Value, Value> callees;
        std::map<Value, std::optional<std::uint64_t>> known;
        auto parameter = parameters.begin();
        Value head = no_value;
        for (Value i = begin; i < end; ++i) {
            const Instruction& in = original_.code[i];
            const auto [a, b, unused_c, unused_d] = in.operands;
            head = a != no_value && original_.code[a].op == Op::function ? i : head;
            if (in.op == Op::parameter) {
                known[i] = *parameter++;
            } else if (in.op == Op::constant && in.type == Type::u64) {
                known[i] = in.immediate;
            } else if (in.op == Op::add && known[a] && known[b]) {
                known[i] = *known[a] + *known[b];
            } else if (in.op == Op::call) {
                const CallSite site = call_site(original_, in);
                Pointers pointers;
                for (const Value argument : site.arguments) {
                    pointers.push_back(is_pointer(known[argument].value_or(0)) ? known[argument]
                                                                               : std::nullopt);
                }
                callees[head] = clone(site.function, std::move(pointers));
            }
        }
        return callees;
    }

    /// Appends a function, or the kernel's own code, with variables of its own. Returns its start.
    Value copy(Value begin, std::size_t end, const Pointers& parameters) {
        const std::map<Value, Value> callees = clone_callees(begin, end, parameters);
        const auto start = static_cast<Value>(kernel_.code.size());
        std::map<std::uint64_t, std::uint64_t> variables;
        for (Value i = begin; i < end; ++i) {
            Instruction in = original_.code[i];
            for (Value& operand : in.operands) {
                if (operand != no_value) {
                    operand = operand < begin ? callees.at(i) : operand - begin + start;
                }
            }
            if (in.op == Op::get || in.op == Op::set) {
                const auto [found, is_new] =
                    variables.try_emplace(in.immediate, kernel_.variables.size());
                if (is_new) {
                    kernel_.variables.push_back(original_.variables[in.immediate]);
                }
                in.immediate = found->second;
            }
            kernel_.code.push_back(in);
        }
        return start;
    }

    Kernel& kernel_;
    Kernel original_;
    std::vector<std::size_t> ends_;
    std::map<Value, std::map<Pointers, Value>> clones_;
};

}  // namespace

void clone_functions(Kernel& kernel) {
    if (kernel.contains(Op::function)) {
        FunctionCloner(kernel).run();
    }
}

}  // namespace weft::detail::ir
