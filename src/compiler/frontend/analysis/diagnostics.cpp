#include "compiler/frontend/analysis/diagnostics.hpp"

#include <fmt/core.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instruction.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <algorithm>
#include <array>
#include <filesystem>

namespace weft::detail::frontend {
namespace {

const char* advice(ErrorCode code) {
    constexpr std::array texts{
        "use std::array, a span of a Vec, or TileMem",
        "write it as a loop, with a std::array as its stack if it needs one",
        "use std::variant, a switch, or a template parameter",
        "write it in plain C++; for Eigen, define EIGEN_DONT_VECTORIZE for the whole target",
        "make it constexpr if it never changes; otherwise pass it as an argument, or in a Vec",
        "do it on the host; in a kernel, std::printf and weft::check are available",
        "define it in a header or in this file; if it is a library's, write your own in its place",
        "for one object, capture a reference, as in auto& one = *pointer; put more in a Vec, and "
        "hold indices instead of pointers",
        "a kernel reads and writes v[i], and takes a Vec by reference; do the rest on the host",
        "see \"What kernels can't do\" in Weft's docs/kernels.md",
        "pass a string literal",
        "test for the error instead; a throw in a kernel ends the thread with a KernelFault",
        "split the kernel, or move the data into a Vec",
        "every thread of a tile must reach it; put conditions such as in_bounds() around the work",
        "capture a tuple of the pack, as in [all = std::tie(pack...)]",
        "keep the result in a Vec, or return it from the body of a parallel_reduce",
        "capture it by reference, with [&]; or capture a Slice of it",
        "for one element, capture a reference, as in auto& one = all[k]; copy more to a weft::Vec "
        "or a std::array",
        "take it out on the host, as in auto& v = *maybe, and capture that",
        "check the index; to use a derived class's members, capture a reference to that class",
        "write the result to a T& parameter or a captured Vec; or use map or parallel_reduce",
        "hold each tile matrix in a variable, and index an array of them only in a loop marked "
        "WEFT_UNROLL; load and store through the View of an Array or a Field",
    };
    return texts.at(static_cast<std::size_t>(code) - 1);
}

/// Prints one diagnostic. `with_source` adds the line and a caret, if the file can be read.
void print(const CallFrame& frame, llvm::SourceMgr::DiagKind kind, const std::string& message,
           bool with_source) {
    llvm::SourceMgr manager;
    if (auto buffer = llvm::MemoryBuffer::getFile(frame.file); buffer && with_source) {
        const unsigned id = manager.AddNewSourceBuffer(std::move(*buffer), {});
        const llvm::SMLoc place = manager.FindLocForLineAndColumn(id, frame.line, frame.column);
        if (frame.line != 0 && place.isValid()) {
            manager.PrintMessage(llvm::errs(), place, kind, message);
            return;
        }
    }
    const std::string where = frame.line == 0
                                  ? frame.file
                                  : fmt::format("{}:{}:{}", frame.file, frame.line, frame.column);
    llvm::SMDiagnostic(where, kind, message).print(nullptr, llvm::errs());
}

}  // namespace

std::string file_of(const llvm::DIScope& scope) {
    const auto file = std::filesystem::path(scope.getDirectory().str()) / scope.getFilename().str();
    return file.lexically_normal().string();
}

std::string file_of(const llvm::DILocation& place) { return file_of(*place.getScope()); }

std::vector<CallFrame> frames_of(const llvm::Instruction& instruction) {
    // The optimiser drops the line of an instruction that it moves; a neighbour's is close.
    const llvm::Instruction* located = &instruction;
    while (located != nullptr &&
           (!located->getDebugLoc() || located->getDebugLoc().getLine() == 0)) {
        located = located->getNextNode();
    }
    std::vector<CallFrame> frames;
    for (const llvm::DILocation* at = (located != nullptr ? located : &instruction)->getDebugLoc();
         at != nullptr; at = at->getInlinedAt()) {
        frames.push_back({at->getScope()->getSubprogram()->getName().str(), file_of(*at),
                          at->getLine(), at->getColumn()});
    }
    return frames;
}

void report(const Disagreement& disagreement) {
    print(disagreement.place, llvm::SourceMgr::DK_Error,
          fmt::format("{} [weft-E{:03}]", disagreement.what,
                      static_cast<int>(ErrorCode::disagreement)),
          true);
    print(disagreement.place, llvm::SourceMgr::DK_Note, disagreement.cure, false);
}

bool is_weft_header(const std::string& file) {
    return llvm::StringRef(file).contains("include/weft/");
}

bool is_algorithm_header(const std::string& file) {
    return llvm::StringRef(file).contains("include/weft/detail/algorithms/");
}

bool is_standard_header(const std::string& file) {
    return llvm::StringRef(file).contains("/include/c++/");
}

SourceFiles::SourceFiles(std::vector<std::string> library_folders)
    : library_folders_(std::move(library_folders)) {
    library_folders_.insert(library_folders_.end(), {"/usr/local/include/", "/usr/lib/"});
}

bool SourceFiles::is_library(const std::string& file) const {
    // A compiler outside /usr, such as conda's, has its own headers and those of its sysroot.
    const bool is_compilers = std::ranges::any_of(
        std::array{"/lib/gcc/", "/lib/clang/", "/usr/include/"},
        [&](const char* folder) { return llvm::StringRef(file).contains(folder); });
    return is_weft_header(file) || is_standard_header(file) || is_compilers ||
           std::ranges::any_of(library_folders_,
                               [&](const std::string& folder) { return file.starts_with(folder); });
}

CallFrame SourceFiles::blame(const std::vector<CallFrame>& frames) const {
    const auto own =
        std::ranges::find_if(frames, [&](const CallFrame& f) { return !is_library(f.file); });
    if (own != frames.end()) {
        return *own;
    }
    return frames.empty() ? CallFrame{} : frames.front();
}

void SourceFiles::report(const Refusal& refusal, const std::string& kernel,
                         const CallFrame& launch) const {
    const bool warns = refusal.code == ErrorCode::divergent_sync;
    CallFrame culprit = blame(refusal.frames);
    if ((culprit.file.empty() || is_library(culprit.file)) && launch.line != 0) {
        culprit = launch;
    }
    print(culprit, warns ? llvm::SourceMgr::DK_Warning : llvm::SourceMgr::DK_Error,
          fmt::format("kernel '{}' {} [weft-{}{:03}]", kernel, refusal.what(), warns ? 'W' : 'E',
                      static_cast<int>(refusal.code)),
          true);
    // Notes show the call stack from the kernel down. They leave out calls made inside libraries,
    // and show a recursive call once.
    std::vector<std::string> shown;
    const std::vector<CallFrame>& frames = refusal.frames;
    for (std::size_t i = frames.size(); i-- > 1;) {
        const std::string call =
            fmt::format("'{}' calls '{}'", frames[i].function, frames[i - 1].function);
        const bool says_nothing = call == "'operator()' calls 'operator()'";
        if (!is_library(frames[i].file) && !says_nothing &&
            std::ranges::find(shown, call) == shown.end()) {
            print(frames[i], llvm::SourceMgr::DK_Note, shown.emplace_back(call), false);
        }
    }
    print(culprit, llvm::SourceMgr::DK_Note, advice(refusal.code), false);
}

}  // namespace weft::detail::frontend
