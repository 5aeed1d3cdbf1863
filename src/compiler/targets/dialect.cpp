#include "compiler/targets/dialect.hpp"

#include <fmt/core.h>

#include "support/errors.hpp"

namespace weft::detail::codegen {

using ir::Op;
using ir::RootKind;

Dialect::Dialect(const ir::DeviceProgram& program, const ir::Target& target)
    : program_(&program),
      target_(&target),
      environment_(kernel()),
      usage_(kernel().roots.size()),
      fences_(kernel().contains(Op::fence)) {
    const std::vector<std::size_t> ends = match_blocks(kernel().code);
    // The outermost loop around the instruction, or else the instruction itself.
    std::size_t begin = 0;
    std::size_t end = 0;
    for (ir::Value i = 0; const ir::Instruction& in : kernel().code) {
        if (i >= end) {
            begin = i;
            end = in.op == Op::loop ? ends[i] : i;
        }
        if (uses_memory(in.op)) {
            RootUsage& usage = usage_[in.root];
            if (usage.access == nullptr) {
                usage = {.access = &in, .begin = begin};
            }
            usage.written |= writes_memory(in.op);
            usage.end = end;
        } else if (in.op == Op::barrier) {
            barriers_.push_back(i);
        }
        ++i;
    }
    for (std::size_t root = 0; root < usage_.size(); ++root) {
        // A function may be called from anywhere.
        if (environment_.roots[root]) {
            usage_[root].begin = 0;
            usage_[root].end = kernel().code.size();
        }
    }
    loads_written_buffer_ = std::ranges::any_of(kernel().code, [&](const ir::Instruction& in) {
        return in.op == Op::load && usage_[in.root].written &&
               kernel().roots[in.root].kind == RootKind::buffer;
    });
}

std::string Dialect::matrix_instruction(const ir::Instruction& in, std::string_view /*root*/,
                                        std::span<const std::string> /*operands*/) {
    fail<CompileError>("kernel '{}' needs {}, which this language lacks", kernel().name,
                       info(in.op).name);
}

std::string Dialect::member_name(std::string_view member) const {
    return fmt::format("{}{}", passes_environment() ? "environment->" : "", member);
}

std::string Dialect::root_name(std::uint32_t root, bool in_function) const {
    const RootKind kind = kernel().roots[root].kind;
    if (!passes_environment() || !environment_.roots[root] ||
        (!in_function && kind != RootKind::local)) {
        return declared_name(root);
    }
    const std::string member = member_name(declared_name(root));
    return kind == RootKind::block ? "(*" + member + ")" : member;
}

std::string Dialect::define_functions(const PrintedFunctions& functions,
                                      FunctionRef<std::string(std::uint32_t)> declare) const {
    if (!environment_.has_functions) {
        return "";
    }
    std::string members = functions.members;
    for (std::uint32_t root = 0; root < usage_.size(); ++root) {
        if (environment_.roots[root]) {
            const bool is_block = kernel().roots[root].kind == RootKind::block;
            members +=
                fmt::format("    {};\n", is_block ? fmt::format("{}Block* block", block_space())
                                                  : declare(root));
        }
    }
    return fmt::format("\ntypedef struct {{\n{}}} Environment;\n{}",
                       members.empty() ? "    u32 unused;\n" : members, functions.definitions);
}

std::string Dialect::make_environment() const {
    std::string text = environment_.has_functions ? "    Environment environment[1];\n" : "";
    for (std::uint32_t root = 0; root < usage_.size(); ++root) {
        const RootKind kind = kernel().roots[root].kind;
        if (environment_.roots[root] && kind != RootKind::local) {
            text += fmt::format("    {} = {}{};\n", member_name(declared_name(root)),
                                kind == RootKind::block ? "&" : "", declared_name(root));
        }
    }
    return text;
}

std::vector<std::uint32_t> Dialect::declared_roots(RootKind kind) const {
    std::vector<std::uint32_t> roots = used_roots(kind);
    std::erase_if(roots, [&](std::uint32_t root) {
        return kind == RootKind::local && environment_.roots[root];
    });
    return roots;
}

std::string Dialect::declared_name(std::uint32_t root) const {
    switch (kernel().roots[root].kind) {
    case RootKind::buffer: return fmt::format("buffer{}", kernel().roots[root].index);
    case RootKind::block: return "block";
    case RootKind::tile: return fmt::format("tile{}", root);
    default: return fmt::format("array{}", root);
    }
}

std::vector<std::uint32_t> Dialect::used_roots(RootKind kind) const {
    std::vector<std::uint32_t> roots;
    for (std::uint32_t root = 0; root < usage_.size(); ++root) {
        if (kernel().roots[root].kind == kind &&
            (kind == RootKind::buffer || usage_[root].access != nullptr)) {
            roots.push_back(root);
        }
    }
    return roots;
}

std::uint64_t Dialect::block_bytes() const {
    return std::ranges::find(kernel().roots, RootKind::block, &ir::Root::kind)->size;
}

bool Dialect::uses(ir::Type type) const {
    return std::ranges::find(kernel().code, type, &ir::Instruction::type) != kernel().code.end();
}

bool Dialect::orders(ir::Value barrier, std::uint32_t root) const {
    const RootUsage& usage = usage_[root];
    // No thread reads another's report but through an atomic, so a guard slows no barrier.
    const ir::Root& own = kernel().roots[root];
    const bool is_report = own.kind == RootKind::buffer && program().buffers[own.index].source !=
                                                               ir::ProgramBuffer::Origin::argument;
    return usage.written && !is_report && usage.begin < barrier && barrier < usage.end;
}

bool Dialect::orders_buffers(ir::Value barrier) const {
    // A fence may publish what the tile's other threads did before the barrier.
    return fences_ || std::ranges::any_of(used_roots(RootKind::buffer), [&](std::uint32_t root) {
               return orders(barrier, root);
           });
}

bool Dialect::is_shared(std::uint32_t root) const {
    return (fences_ && usage_[root].written) ||
           std::ranges::any_of(barriers_, [&](ir::Value barrier) { return orders(barrier, root); });
}

// LLVM assumes that a barrier leaves the memory of a `restrict` pointer alone, so a written buffer
// can't be one if other threads' writes must be seen.
bool Dialect::is_restricted(std::uint32_t root) const {
    return usage_[root].written
               ? barriers_.empty() && !fences_
               : !(loads_written_buffer_ && target_->workarounds.caches_merged_loads);
}

std::string_view memory_type(const ir::Kernel& kernel, const ir::Instruction& access) {
    if (access.bytes < 4) {
        return access.bytes == 1 ? "u8" : "u16";
    }
    return name(kernel.moved_type(access));
}

}  // namespace weft::detail::codegen
