// Runs other programs, with no shell.
#pragma once

#include <string>
#include <vector>

namespace weft::detail::frontend {

/// A program and its arguments.
using Command = std::vector<std::string>;

inline Command operator+(Command command, const Command& more) {
    command.insert(command.end(), more.begin(), more.end());
    return command;
}

struct Outcome {
    std::string program;
    bool succeeded = false;
    /// What the program wrote to standard output, and to standard error.
    std::string output;
    std::string errors;

    /// Unless the program succeeded, prints its errors and throws `ToolError`.
    void require_success() const;
};

/// Throws `ToolError` only if the program can't be found.
Outcome try_to_run(const Command& command);

/// Returns the standard output of a program that must succeed.
std::string run(const Command& command);

/// A new folder, which is removed with this object. Compilers write more files than they are asked
/// for, such as coverage notes, beside their output.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    std::string file(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_;
};

}  // namespace weft::detail::frontend
