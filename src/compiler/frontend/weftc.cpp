// weftc: finds the kernels that a source file launches, and writes a C++ file with their portable
// IR and their code for the cpu device.

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/WithColor.h>
#include <filesystem>
#include <span>

#include "compiler/frontend/compile.hpp"
#include "compiler/frontend/driver/clang.hpp"
#include "compiler/frontend/driver/compilation_database.hpp"
#include "compiler/frontend/driver/files.hpp"
#include "compiler/frontend/driver/launch_filter.hpp"
#include "compiler/frontend/table_source.hpp"
#include "compiler/ir/formats/dump.hpp"

namespace weft::detail::frontend {
namespace {

namespace cl = llvm::cl;

constexpr const char* our_bug = "This is a bug in Weft, not in your code. Please report it.\n";

struct Options {
    using Text = cl::opt<std::string>;

    cl::OptionCategory category{"weftc options"};
    Text source{cl::Positional, cl::Required, cl::desc("<source>"), cl::cat(category)};
    cl::list<std::string> flags{cl::Positional, cl::desc("-- <the host compiler's flags>"),
                                cl::cat(category)};
    Text database{"compile-commands", cl::desc("Take the flags from this compilation database"),
                  cl::cat(category)};
    cl::opt<bool> flags_only{"flags-only", cl::desc("Write only the flags, if they have changed"),
                             cl::cat(category)};
    Text output{"output", cl::Required, cl::desc("The C++ file to write"), cl::cat(category)};
    Text depfile{"depfile", cl::desc("Where to list the headers (default: <output>.d)"),
                 cl::cat(category)};
    Text symbol{"symbol", cl::Required, cl::desc("The source's WEFT_KERNEL_TABLE"),
                cl::cat(category)};
    cl::list<std::string> host_compiler{"host-compiler", cl::list_init<std::string>({"c++"}),
                                        cl::desc("The command that compiles the source"),
                                        cl::cat(category)};
    Text clang{"clang", cl::init(WEFT_CLANG), cl::desc("The clang to run, of weftc's LLVM version"),
               cl::cat(category)};
    cl::opt<bool> dump{"dump-ir", cl::desc("Print the kernels' portable IR"), cl::cat(category)};
    cl::opt<bool> force_gangs{"force-gangs", cl::Hidden, cl::cat(category),
                              cl::desc("For tests: vectorise even where that is slower")};
    Text only_cpu_code{"only-cpu-code", cl::Hidden, cl::cat(category),
                       cl::desc("For tests: print code for one instruction set, or for none")};
};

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

int run(Options& options) {
    if (!llvm::Regex("^[A-Za-z_][A-Za-z0-9_]*$").match(options.symbol)) {
        throw ToolError("--symbol must be a C identifier, but is '" + options.symbol + "'");
    }
    options.depfile = options.depfile.empty() ? options.output + ".d" : options.depfile.getValue();
    std::vector<std::string> flags;
    if (!options.database.empty()) {
        for (Options::Text* path : {&options.source, &options.output, &options.depfile}) {
            *path = (std::filesystem::current_path() / path->getValue()).string();
        }
        flags = enter_compile_command(options.database, options.symbol);
    }
    flags.insert(flags.end(), options.flags.begin(), options.flags.end());
    if (options.flags_only) {
        // A table depends on this file, not on the database, which CMake writes anew whenever it
        // configures. So the file must keep its date for as long as the flags stay the same.
        const std::string lines = llvm::join(flags, "\n") + "\n";
        if (!llvm::sys::fs::exists(options.output) || read_file(options.output) != lines) {
            write_file(options.output, lines);
        }
        return 0;
    }

    const Clang clang(options.clang, options.host_compiler, flags);
    std::optional<SourceKernels> kernels = SourceKernels{};
    if (mentions_launch(options.source) ||
        may_launch(clang.scan(options.source, options.output, options.depfile))) {
        const std::string bitcode = clang.compile(options.source, options.output, options.depfile);
        kernels = compile_kernels({bitcode, options.source}, clang.float_mode(),
                                  SourceFiles(clang.system_folders()));
    }
    if (!kernels) {
        return 1;
    }
    for (const ir::Kernel& kernel : options.dump ? kernels->module : ir::Module{}) {
        llvm::outs() << dump(kernel) << '\n';
    }
    kernels->cpu.forces_gangs = options.force_gangs;
    kernels->cpu.only_section = options.only_cpu_code;
    write_file(options.output, table_source(options.symbol, *kernels));
    return 0;
}

}  // namespace
}  // namespace weft::detail::frontend

int main(int argc, char** argv) {
    using namespace weft::detail::frontend;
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
        return run(options);
    } catch (const ToolError& error) {
        llvm::WithColor::error(llvm::errs(), "weftc") << error.what() << '\n';
        return 1;
    } catch (const std::exception& error) {
        llvm::WithColor::error(llvm::errs(), "weftc") << error.what() << '\n' << our_bug;
        return 2;
    }
}
