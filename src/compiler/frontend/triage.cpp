// The program that a build runs as `weftc`. Most sources include none of Weft's launching headers,
// and it deals with those alone. It hands the others to `weftc-llvm`, which is weftc.cpp: merely
// loading LLVM takes longer than all that is done here.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <filesystem>

#include "compiler/frontend/driver/compilation_database.hpp"
#include "compiler/frontend/driver/files.hpp"
#include "compiler/frontend/driver/host_compiler.hpp"
#include "compiler/frontend/driver/options.hpp"

namespace weft::detail::frontend {
namespace {

namespace fs = std::filesystem;

/// A table depends on this file, not on the database, which CMake writes anew whenever it
/// configures. So the file must keep its date for as long as the flags stay the same.
void write_flags(const std::string& path, const Command& flags) {
    const std::string lines = llvm::join(flags, "\n") + "\n";
    if (!llvm::sys::fs::exists(path) || read_file(path) != lines) {
        write_file(path, lines);
    }
}

bool declares_launches(llvm::StringRef header) {
    return header.ends_with("weft/detail/launcher.hpp");
}

int hand_over(const Options& options, const Command& flags) {
    const fs::path self = llvm::sys::fs::getMainExecutable("weftc", nullptr);
    Command command{self.parent_path() / "weftc-llvm", "--symbol=" + options.symbol,
                    "--output=" + options.output, "--depfile=" + options.depfile,
                    "--clang=" + options.clang};
    for (const std::string& word : options.host_compiler) {
        command.push_back("--host-compiler=" + word);
    }
    if (options.dump) {
        command.emplace_back("--dump-ir");
    }
    if (options.force_gangs) {
        command.emplace_back("--force-gangs");
    }
    command.push_back("--only-cpu-code=" + options.only_cpu_code);
    command = command + Command{options.source, "--"} + flags;
    const std::vector<llvm::StringRef> words(command.begin(), command.end());
    std::string problem;
    const int status = llvm::sys::ExecuteAndWait(words[0], words, std::nullopt, {}, 0, 0, &problem);
    if (status < 0) {
        throw std::runtime_error(command[0] + ": " + problem);
    }
    return status;
}

int triage(Options& options) {
    Command flags;
    if (!options.database.empty()) {
        for (Options::Text* path : {&options.source, &options.output, &options.depfile}) {
            *path = (fs::current_path() / path->getValue()).string();
        }
        flags = enter_compile_command(options.database, options.symbol);
    }
    flags = flags + options.flags;
    const std::string folder = fs::absolute(options.output.getValue()).parent_path();
    throw_if(llvm::errorCodeToError(llvm::sys::fs::create_directories(folder)),
             "could not create " + folder);
    if (options.flags_only) {
        write_flags(options.output, flags);
        return 0;
    }
    HostCompiler(options.host_compiler, flags, options.source)
        .write_depfile(options.depfile, options.output);
    if (llvm::any_of(read_depfile(options.depfile), declares_launches)) {
        return hand_over(options, flags);
    }
    // Only that header refers to the table.
    write_file(options.output, "// Written by weftc, for a source that can launch no kernel.\n");
    return 0;
}

}  // namespace
}  // namespace weft::detail::frontend

int main(int argc, char** argv) {
    return weft::detail::frontend::run_tool(argc, argv, weft::detail::frontend::triage);
}
