#include "compiler/frontend/driver/options.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/WithColor.h>
#include <span>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

constexpr const char* our_bug = "This is a bug in Weft, not in your code. Please report it.\n";

/// A Makefile passes `--host-compiler $(CXX)`, and CXX may be several words, such as `ccache g++`.
/// This repeats the option before each, up to the next option of weftc's or the source.
std::vector<const char*> repeat_host_compiler(std::span<char*> given) {
    constexpr llvm::StringLiteral option = "--host-compiler";
    const llvm::Regex ends_command(R"(^--|^[^-].*\.(cc|cp|cxx|cpp|c\+\+|c|cu)$)",
                                   llvm::Regex::IgnoreCase);
    std::vector<const char*> words;
    for (const char* word : given) {
        const bool follows_compiler = words.size() >= 2 && words[words.size() - 2] == option;
        if (follows_compiler && !ends_command.match(word)) {
            words.push_back(option.data());
        }
        words.push_back(word);
    }
    return words;
}

}  // namespace

int run_tool(int argc, char** argv, int (*work)(Options&)) {
    const llvm::InitLLVM llvm_lifetime(argc, argv);
    llvm::setBugReportMsg(our_bug);
    try {
        Options options;
        cl::HideUnrelatedOptions(options.category);
        cl::SetVersionPrinter([](llvm::raw_ostream& out) {
            out << "weftc " WEFT_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
        });
        const auto words = repeat_host_compiler({argv, argv + argc});
        cl::ParseCommandLineOptions(static_cast<int>(words.size()), words.data(),
                                    "Finds the kernels that a source file launches.\n");
        if (!llvm::Regex("^[A-Za-z_][A-Za-z0-9_]*$").match(options.symbol)) {
            throw ToolError("--symbol must be a C identifier, but is '" + options.symbol + "'");
        }
        if (options.depfile.empty()) {
            options.depfile = options.output + ".d";
        }
        return work(options);
    } catch (const ToolError& error) {
        llvm::WithColor::error(llvm::errs(), "weftc") << error.what() << '\n';
        return 1;
    } catch (const std::exception& error) {
        llvm::WithColor::error(llvm::errs(), "weftc") << error.what() << '\n' << our_bug;
        return 2;
    }
}

}  // namespace weft::detail::frontend
