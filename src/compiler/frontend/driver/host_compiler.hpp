// Asks the user's compiler what it makes of a source file.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <string>
#include <vector>

#include "compiler/frontend/driver/process.hpp"

namespace weft::detail::frontend {

class HostCompiler {
public:
    /// `command` is such as `ccache g++`. `flags` may be a whole command that compiles `source`.
    HostCompiler(Command command, const Command& flags, std::string source);

    const std::string& source() const { return source_; }

    /// The command and its flags, without those that name the compiler's input and outputs.
    Command words() const { return command_ + flags_; }

    /// Returns what the compiler prints when it is given only these arguments.
    std::string ask(const Command& arguments) const { return run(command_ + arguments); }

    /// The macros that tell which compiler this is, and which OpenMP it has, with their values.
    const llvm::StringMap<std::string>& macros() const;
    bool is_clang() const { return macros().contains("__clang__"); }

    /// Lists the source and its headers as the prerequisites of `target`.
    void write_depfile(const std::string& depfile, const std::string& target) const;

    /// The preprocessed source, with its `#define` and `#include` directives.
    std::string preprocess() const;

    /// Compiles the source so that its debug information describes every type that a launch shares
    /// with a kernel. The outcome's `output` is the object file.
    Outcome describe_shared_types() const;

private:
    Command with(const Command& action) const;

    Command command_;
    Command flags_;
    std::string source_;
    mutable llvm::StringMap<std::string> macros_;
};

/// The files that a depfile lists.
std::vector<std::string> read_depfile(const std::string& depfile);

}  // namespace weft::detail::frontend
