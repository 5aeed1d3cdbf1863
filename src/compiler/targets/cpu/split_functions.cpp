#include "compiler/targets/cpu/split_functions.hpp"

#include <set>
#include <stdexcept>
#include <utility>

#include "compiler/ir/dead_code.hpp"

namespace weft::detail::codegen {
namespace {

/// The values before `begin` that the code from there to `end` needs, directly or not.
std::set<ir::Value> find_captured(std::span<const ir::Instruction> code, ir::Value begin,
                                  std::size_t end) {
    std::set<ir::Value> captured;
    std::vector<ir::Instruction> work(code.begin() + begin, code.begin() + end);
    while (!work.empty()) {
        const ir::Instruction user = work.back();
        work.pop_back();
        for (const ir::Value operand : user.inputs()) {
            if (operand >= begin || !captured.insert(operand).second) {
                continue;
            }
            const ir::Op op = code[operand].op;
            if (op != ir::Op::function && info(op).effect != ir::Effect::pure) {
                throw std::logic_error("a function uses a value that it can't compute again");
            }
            work.push_back(code[operand]);
        }
    }
    return captured;
}

}  // namespace

void split_functions(ir::Kernel& kernel,
                     const std::function<void(const ir::Kernel&, ir::Value)>& visit) {
    if (!kernel.contains(ir::Op::function)) {
        return;
    }
    const std::vector<ir::Instruction> code = kernel.code;
    const std::vector<ir::Type> variables = kernel.variables;
    const std::vector<std::size_t> ends = match_blocks(code);
    std::vector<ir::Value> values(code.size());
    const auto copy = [&](ir::Value i) {
        values[i] = static_cast<ir::Value>(kernel.code.size());
        kernel.code.push_back(remapped(code[i], values));
        if (code[i].op == ir::Op::function) {
            kernel.code.back().immediate = i;
            kernel.code.push_back({.op = ir::Op::end_function});
        }
    };
    const auto make_part = [&](ir::Value begin, std::size_t end) {
        kernel.code.clear();
        kernel.variables = variables;
        std::ranges::for_each(find_captured(code, begin, end), copy);
        for (ir::Value i = begin; i < end; ++i) {
            copy(i);
            i = code[i].op == ir::Op::function ? static_cast<ir::Value>(ends[i]) : i;
        }
        remove_dead_code(kernel);
    };
    for (ir::Value i = 0; i < code.size(); ++i) {
        if (code[i].op == ir::Op::function) {
            make_part(i + 1, ends[i]);
            visit(kernel, i);
        }
    }
    make_part(0, code.size());
}

}  // namespace weft::detail::codegen
