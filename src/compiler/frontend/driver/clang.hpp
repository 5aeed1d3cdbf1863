// Runs clang over a source file, so that it sees the program as the host compiler does.
#pragma once

#include <map>
#include <string>

#include "compiler/frontend/driver/flags.hpp"
#include "compiler/frontend/driver/host_compiler.hpp"

namespace weft::detail::frontend {

struct Compilation : Outcome {
    /// Unoptimised, with debug information.
    std::string bitcode;
};

class Clang {
public:
    /// `program` is the clang to run. Compiling lists the prerequisites of `target` in `depfile`.
    Clang(std::string program, const HostCompiler& host, const std::string& target,
          const std::string& depfile);

    const ClangFlags& flags() const { return flags_; }

    /// From now on, clang reads each of these files as the text that is given for it.
    void replace_files(const std::map<std::string, std::string>& texts);

    /// From now on, clang lays out the records that `layouts` names as it says. It has the form of
    /// `-fdump-record-layouts-simple`, in which a compilation's `output` then lists all records.
    void override_layouts(const std::string& layouts);

    /// The preprocessed source, with its `#define` and `#include` directives, as far as clang gets.
    std::string preprocess() const;

    /// The syntax trees, in JSON, of the declarations whose qualified names contain `name`.
    std::string dump_syntax(const std::string& name) const;

    Compilation compile() const;

private:
    void match_host(const HostCompiler& host);
    bool synchronises_by_openmp() const;
    Command with(const Command& action) const;

    std::string program_;
    std::string source_;
    ClangFlags flags_;
    Command dependency_flags_;
    Command replacement_flags_;
    Command layout_flags_;
    TemporaryFolder folder_;
    bool has_openmp_ = false;
};

}  // namespace weft::detail::frontend
