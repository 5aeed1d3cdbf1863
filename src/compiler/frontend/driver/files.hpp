// Reads and writes whole files, and reports a failure as the user's to mend, not as a bug in Weft.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <filesystem>
#include <stdexcept>

namespace weft::detail::frontend {

/// Thrown for a bad option, a file that can't be read or written, or a program that failed.
struct ToolError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Throws a `ToolError` that begins with `what`, unless `error` is a success.
inline void throw_if(llvm::Error error, const std::string& what) {
    if (error) {
        throw ToolError(what + ": " + llvm::toString(std::move(error)));
    }
}

/// One spelling for each file, whichever compiler names it.
inline std::string normal_path(const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal();
}

inline std::string read_file(const std::string& path) {
    const auto buffer = llvm::MemoryBuffer::getFile(path);
    throw_if(llvm::errorCodeToError(buffer.getError()), "could not read " + path);
    return (*buffer)->getBuffer().str();
}

/// Replaces the file in one step, so that an interrupted build leaves no half of it.
inline void write_file(const std::string& path, const std::string& bytes) {
    const auto write = [&](llvm::raw_ostream& out) {
        out << bytes;
        return llvm::Error::success();
    };
    throw_if(llvm::writeToOutput(path, write), "could not write the output");
}

}  // namespace weft::detail::frontend
