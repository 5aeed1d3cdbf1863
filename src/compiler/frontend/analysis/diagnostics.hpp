// Tells the user why a kernel can't run on a device, in the manner of a compiler.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace llvm {
class DILocation;
class DIScope;
class Instruction;
}  // namespace llvm

namespace weft::detail::frontend {

/// The numbers are part of the interface: docs/errors.md lists them.
enum class ErrorCode : std::uint8_t {
    heap = 1,
    recursion = 2,
    indirect_call = 3,
    assembly = 4,
    global = 5,
    system_call = 6,
    no_body = 7,
    host_pointer = 8,
    host_api = 9,
    unsupported = 10,
    not_literal = 11,
    catches = 12,
    too_large = 13,
    divergent_sync = 14,
    disagreement = 15,
    host_write = 16,
    copied_vec = 17,
    host_container = 18,
    hidden_handle = 19,
    past_capture = 20,
    ignored_result = 21,
    tile_matrix = 22,
};

/// One frame of an inlined call stack: a function, and the position in it.
struct CallFrame {
    std::string function;
    std::string file;
    unsigned line = 0;
    unsigned column = 0;
};

std::string file_of(const llvm::DIScope& scope);
std::string file_of(const llvm::DILocation& place);

/// The inlined call stack of an instruction, innermost first, from its debug location.
std::vector<CallFrame> frames_of(const llvm::Instruction& instruction);

/// Thrown for a mistake in the user's kernel. Any other failure is Weft's own.
struct Refusal : std::runtime_error {
    /// `what` completes the sentence "kernel 'name' ...".
    Refusal(ErrorCode code, const llvm::Instruction& where, const std::string& what)
        : std::runtime_error(what), code(code), frames(frames_of(where)) {}
    /// For a mistake of the whole kernel, which is reported at its launch.
    Refusal(ErrorCode code, const std::string& what) : std::runtime_error(what), code(code) {}

    ErrorCode code;
    std::vector<CallFrame> frames;
};

/// Something that the host compiler and clang see differently, and that a kernel may depend on.
struct Disagreement {
    CallFrame place;
    std::string what;
    std::string cure;
};

/// Prints it as an error, to standard error.
void report(const Disagreement& disagreement);

/// Tells the user's files from those of libraries, so that a diagnostic points at the user's code.
class SourceFiles {
public:
    explicit SourceFiles(std::vector<std::string> library_folders);

    bool is_library(const std::string& file) const;

    /// Returns the innermost frame in the user's own code, or the innermost of all if there is
    /// none.
    CallFrame blame(const std::vector<CallFrame>& frames) const;

    /// Prints an error, or for `ErrorCode::divergent_sync` a warning, to standard error. Where
    /// none of the refusal's frames is the user's, it names the kernel's `launch`.
    void report(const Refusal& refusal, const std::string& kernel, const CallFrame& launch) const;

private:
    std::vector<std::string> library_folders_;
};

bool is_weft_header(const std::string& file);
bool is_algorithm_header(const std::string& file);
bool is_standard_header(const std::string& file);

}  // namespace weft::detail::frontend
