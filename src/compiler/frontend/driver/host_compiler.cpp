#include "compiler/frontend/driver/host_compiler.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/StringSaver.h>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

/// Flags that choose what the compiler writes, or name files that only the real build has. The
/// first kind is followed by a value.
constexpr const char* output_with_value = "^(-o|-M[FTQJ]|-dump(base|dir)|--serialize-diagnostics)$";
constexpr const char* output_flag =
    "^(-[cSEP]$|-o|-M|-Wp,-M|-save-temps|-f(dump-|deps-|time-trace|modules-ts|module-)|@)";

}  // namespace

HostCompiler::HostCompiler(Command command, const Command& flags, std::string source)
    : command_(std::move(command)), source_(std::move(source)) {
    const llvm::Regex takes_value(output_with_value);
    const llvm::Regex chooses_output(output_flag);
    // A database's command starts with the compiler.
    std::size_t i = 0;
    while (i < flags.size() && !flags[i].starts_with('-')) {
        ++i;
    }
    for (; i < flags.size(); ++i) {
        const bool is_wrapped = flags[i] == "-Xclang" || flags[i] == "-mllvm";
        if (is_wrapped && i + 1 < flags.size()) {
            if (flags[++i] == "-include-pch") {
                i += 2;  // The header itself is included too.
            } else {
                flags_.insert(flags_.end(), {flags[i - 1], flags[i]});
            }
        } else if (takes_value.match(flags[i])) {
            ++i;
        } else if (!chooses_output.match(flags[i]) &&
                   !llvm::sys::fs::equivalent(flags[i], source_)) {
            flags_.push_back(flags[i]);
        }
    }
    if (llvm::none_of(words(), [](llvm::StringRef word) { return word.starts_with("-std="); })) {
        flags_.emplace_back("-std=gnu++20");
    }
}

Command HostCompiler::with(const Command& action) const {
    // Warnings are left to the real build.
    return words() + action + Command{"-w", "-x", "c++", source_};
}

const llvm::StringMap<std::string>& HostCompiler::macros() const {
    if (macros_.empty()) {
        const llvm::Regex sets_openmp("^-f(no-)?openmp(=|$)");
        Command arguments{"-x", "c++", "-E", "-dM", "/dev/null"};
        llvm::copy_if(flags_, std::back_inserter(arguments),
                      [&](const std::string& flag) { return sets_openmp.match(flag); });
        const std::string definitions = ask(arguments);
        for (const llvm::StringRef line : llvm::split(definitions, '\n')) {
            const auto [name, value] = line.split(' ').second.split(' ');
            macros_[name] = value;
        }
    }
    return macros_;
}

void HostCompiler::write_depfile(const std::string& depfile, const std::string& target) const {
    run(with({"-M", "-MF", depfile, "-MQ", target}));
}

std::string HostCompiler::preprocess() const {
    return run(with({"-E", "-dD", "-dI", "-DWEFT_DEVICE_PASS"}));
}

Outcome HostCompiler::describe_shared_types() const {
    const TemporaryFolder folder;
    const std::string object = folder.file("types.o");
    // Weft's markers are told apart by their addresses, so g++ must not merge them.
    const Command whole_types = is_clang()
                                    ? Command{"-fstandalone-debug"}
                                    : Command{"-femit-class-debug-always",
                                              "-femit-struct-debug-detailed=any", "-fno-ipa-icf"};
    Outcome outcome = try_to_run(
        with(whole_types + Command{"-DWEFT_LAYOUT_PASS", "-g2", "-gdwarf-5", "-gno-split-dwarf",
                                   "-fno-debug-types-section", "-fno-lto", "-c", "-o", object}));
    outcome.output = outcome.succeeded ? read_file(object) : "";
    return outcome;
}

std::vector<std::string> read_depfile(const std::string& depfile) {
    const std::string rule = read_file(depfile);
    // A depfile escapes file names as a shell does, except that it doubles dollar signs and leaves
    // quotes alone.
    std::string escaped;
    for (const char letter : llvm::StringRef(rule).split(": ").second) {
        escaped +=
            letter == '\'' || letter == '"' ? std::string{'\\', letter} : std::string{letter};
    }
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    llvm::SmallVector<const char*> names;
    llvm::cl::TokenizeGNUCommandLine(escaped, saver, names);
    std::vector<std::string> files;
    for (const llvm::StringRef name : names) {
        if (!name.trim().empty()) {
            files.push_back(llvm::join(llvm::to_vector(llvm::split(name.trim(), "$$")), "$"));
        }
    }
    return files;
}

}  // namespace weft::detail::frontend
