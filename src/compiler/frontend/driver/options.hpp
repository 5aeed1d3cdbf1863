// weftc's command line, which both of its programs read.
#pragma once

#include <llvm/Support/CommandLine.h>
#include <string>

namespace weft::detail::frontend {

namespace cl = llvm::cl;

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

/// Reads the command line and calls `work`. Returns the exit status: that of `work`, 1 after a
/// `ToolError`, or 2 after any other exception.
int run_tool(int argc, char** argv, int (*work)(Options&));

}  // namespace weft::detail::frontend
