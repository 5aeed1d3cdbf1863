// Closure conversion. The IR's functions see their kernel's values, variables and roots, and those
// of the printed languages don't. So whatever a function shares goes into one environment for each
// thread: a struct whose address every call passes on, or in GLSL global variables. See Reynolds,
// "Definitional Interpreters for Higher-Order Programming Languages", 1972.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

struct Environment {
    explicit Environment(const ir::Kernel& kernel);

    bool has_functions = false;
    /// For each instruction, the function that holds it, or `no_value` for the kernel's own.
    std::vector<ir::Value> owners;
    /// For each owner, the variables that it uses. It works on its own copy of a shared one, which
    /// a driver can keep in a register, and brings that up to date around each call.
    std::map<ir::Value, std::set<std::uint64_t>> used_variables{{ir::no_value, {}}};

    // These say which values, variables and roots the environment holds.
    std::vector<bool> values;
    std::vector<bool> variables;
    std::vector<bool> roots;
};

}  // namespace weft::detail::codegen
