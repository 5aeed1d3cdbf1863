// What differs between the languages. Operations are spelled alike in all of them, through the
// macros in preambles/. A dialect supplies the rest, and states its language's capabilities.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weft/detail/function_ref.hpp>

#include "compiler/passes/target.hpp"
#include "compiler/targets/environment.hpp"
#include "support/noncopyable.hpp"

namespace weft::detail::codegen {

/// The printer's text for a kernel's functions.
struct PrintedFunctions {
    /// The declarations of the environment's members, other than its roots.
    std::string members;
    std::string definitions;
};

class Dialect : NonCopyable {
public:
    Dialect(const ir::DeviceProgram& program, const ir::Target& target);
    virtual ~Dialect() = default;

    /// All the source that comes before the kernel's variables. The printer asks for it after the
    /// body, so it can declare just what the body used.
    virtual std::string opening(const PrintedFunctions& functions) const = 0;

    /// What precedes the definition of a function, to keep the driver from inlining it.
    virtual std::string_view function_attributes() const { return ""; }

    /// Whether functions are given their environment's address. If not, its members are globals.
    virtual bool passes_environment() const { return true; }

    /// What precedes the type of a pointer to the environment, and of one to the argument block.
    virtual std::string_view environment_space() const { return ""; }
    virtual std::string_view block_space() const { return "const "; }

    /// An lvalue of the named type, `offset` bytes into a root that the code calls `name`.
    virtual std::string place(std::uint32_t root, std::string_view name, std::string_view type,
                              std::string_view offset) = 0;
    /// The same for an atomic operation.
    virtual std::string atomic_place(std::uint32_t root, std::string_view name,
                                     std::string_view type, std::string_view offset) {
        return place(root, name, type, offset);
    }

    /// The expression for an instruction of matrix units, given the names of its root and its
    /// operands. Throws `CompileError` if the language lacks it.
    virtual std::string matrix_instruction(const ir::Instruction& in, std::string_view root,
                                           std::span<const std::string> operands);

    /// What precedes the declaration of a value or variable.
    virtual std::string_view qualifier(ir::Type /*type*/) const { return ""; }

    /// A line that ties the next one to the user's source; it may be empty.
    virtual std::string source_line(std::uint32_t /*location*/) { return ""; }

    /// Whether a written buffer may be reached both before and after a barrier. Ordering buffers
    /// makes a barrier wait for the loads and stores that are still on their way.
    bool orders_buffers(ir::Value barrier) const;

    /// The name by which a function, or else the kernel itself, knows a root.
    std::string root_name(std::uint32_t root, bool in_function = false) const;
    /// The same for a member of the environment, which both know by one name.
    std::string member_name(std::string_view member) const;

    const Environment& environment() const { return environment_; }
    const ir::Kernel& kernel() const { return program_->kernel; }
    const ir::Target& target() const { return *target_; }

protected:
    struct RootUsage {
        /// The first instruction that uses its memory, or null if there is none.
        const ir::Instruction* access = nullptr;
        bool written = false;
        /// All its accesses lie between these, and so do the loops around them.
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    const ir::DeviceProgram& program() const { return *program_; }
    const RootUsage& usage(std::uint32_t root) const { return usage_[root]; }

    /// The roots of a kind that the code reaches; for buffers, all of `DeviceProgram::buffers` in
    /// order.
    std::vector<std::uint32_t> used_roots(ir::RootKind kind) const;
    /// Those of `used_roots` that the kernel declares; the environment holds the other locals.
    std::vector<std::uint32_t> declared_roots(ir::RootKind kind) const;
    /// The name in a root's declaration.
    std::string declared_name(std::uint32_t root) const;

    /// For a language that passes the environment: its type, and then the functions. `declare`
    /// declares a local array, or a pointer to a buffer or to tile memory.
    std::string define_functions(const PrintedFunctions& functions,
                                 FunctionRef<std::string(std::uint32_t root)> declare) const;
    /// The kernel's statements that make the environment.
    std::string make_environment() const;

    std::uint64_t block_bytes() const;
    bool uses(ir::Type type) const;

    /// Whether other threads' writes to a root may have to be seen during the kernel.
    bool is_shared(std::uint32_t root) const;
    /// Whether a buffer's pointer can safely be declared `restrict`.
    bool is_restricted(std::uint32_t root) const;

private:
    bool orders(ir::Value barrier, std::uint32_t root) const;

    const ir::DeviceProgram* program_;
    const ir::Target* target_;
    Environment environment_;
    std::vector<RootUsage> usage_;
    std::vector<ir::Value> barriers_;
    bool fences_;
    bool loads_written_buffer_ = false;
};

/// The type of the bytes that an access moves, as the preambles name it.
std::string_view memory_type(const ir::Kernel& kernel, const ir::Instruction& access);

}  // namespace weft::detail::codegen
