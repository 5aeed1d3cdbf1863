#include "compiler/frontend/driver/process.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <array>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {

TemporaryFolder::TemporaryFolder() {
    llvm::SmallString<128> path;
    throw_if(llvm::errorCodeToError(llvm::sys::fs::createUniqueDirectory("weftc", path)),
             "could not create a temporary folder");
    path_ = path.str();
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void Outcome::require_success() const {
    if (!succeeded) {
        llvm::errs() << errors;
        throw ToolError(program + " failed");
    }
}

Outcome try_to_run(const Command& command) {
    const auto program = llvm::sys::findProgramByName(command.front());
    if (!program) {
        throw ToolError("could not find " + command.front());
    }
    const TemporaryFolder folder;
    const std::string output = folder.file("output");
    const std::string errors = folder.file("errors");
    write_file(output, "");
    write_file(errors, "");
    const std::array<std::optional<llvm::StringRef>, 3> redirects{std::nullopt, output, errors};
    const std::vector<llvm::StringRef> words(command.begin(), command.end());
    std::string problem;
    const int status =
        llvm::sys::ExecuteAndWait(*program, words, std::nullopt, redirects, 0, 0, &problem);
    return {command.front(), status == 0, read_file(output),
            read_file(errors) + (problem.empty() ? "" : problem + "\n")};
}

std::string run(const Command& command) {
    Outcome outcome = try_to_run(command);
    outcome.require_success();
    return std::move(outcome.output);
}

}  // namespace weft::detail::frontend
