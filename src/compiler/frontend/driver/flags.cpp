#include "compiler/frontend/driver/flags.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <optional>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

/// Flags whose value may be the next word: those that are passed on, and harmless ones.
constexpr const char* passed_with_value =
    "^(-[DUI]|-i(system|quote|dirafter|macros|sysroot|prefix|withprefix(before)?)|--sysroot"
    "|-target)$";
constexpr const char* harmless_with_value = "^(-X(linker|assembler)|-mllvm|--param|-[xBLlzuT])$";

/// Flags that change what the preprocessor sees, how types are laid out, or what code does.
constexpr const char* passed_flags =
    "^(-[DUI]|-i(system|quote|dirafter|macros|sysroot)|--(sysroot|target|gcc-[a-z-]+)="
    "|-std=|-stdlib=|-nostdinc|-pthread$|-trigraphs$|-march=|-m(32|x32|long-double-.*)$"
    "|-m(no-)?(sse|ssse3|avx|fma|f16c|bmi|popcnt|lzcnt|ms-bitfields)"
    "|-f(no-)?((un)?signed-char|short-enums|short-wchar|char8_t|wrapv|strict-aliasing|exceptions"
    "|strict-overflow|elide-constructors|gnu-keywords|access-control|ms-extensions"
    "|pack-struct(=.*)?|operator-names|sized-deallocation|aligned-new(=.*)?)$"
    "|-f(template|constexpr)-depth=|-fmacro-prefix-map=)";

/// Flags that change what code does, and that clang lacks or silently ignores.
constexpr const char* refused_flags =
    "^-f(unsigned-bitfields|no-signed-bitfields|sso-struct=big.*|(wide-)?exec-charset=.*"
    "|input-charset=.*|openacc|gnu-tm)$";

constexpr const char* harmless_flags =
    // Warnings, messages, debug information, and the driver's own business.
    "^(-[Wwgv]|-pedantic|-pipe$|-H$|-Q|-R|--?(no-)?canonical-prefixes|--?specs=|--param=|-B"
    "|-f(no-)?(diagnostics-|message-length|(ansi-escape-codes|color-diagnostics|show-)|max-errors"
    "|error-limit|(template|macro|constexpr)-backtrace|debug-|standalone-debug|limit-debug-info"
    "|var-tracking|eliminate-unused|emit-(class|struct)-debug|(record|canon)-|random-seed|pch-"
    "|analyzer|opt-info|time-report|stack-usage|callgraph-info|verbose-asm|ident|working-directory"
    "|track-macro|pretty-templates|elide-type|tabstop|large-source-files"
    "|sycl-is-host|(input|exec)-charset=(UTF|utf)-?8$"
    // Hardening, sanitizers, coverage and profiles, which only watch the host's code.
    "|hardened|stack-(protector|clash|check)|cf-protection|zero-call-used-regs|trivial-auto-var"
    "|strict-flex-arrays|delete-null-pointer-checks|trapv|sanitize|profile-|auto-profile|coverage-"
    "|test-coverage|condition-coverage|instrument-|patchable-function|xray-|plugin=annobin"
    // Linking, unwinding, and the layout of the host's code.
    "|lto|fat-lto|use-linker-plugin|use-ld|whole-program|(pic|PIC|pie|PIE|plt|common)$|visibility"
    "|semantic-interposition|(function|data)-sections|tls-model|gnu-unique|use-cxa-atexit"
    "|(asynchronous-)?unwind-tables|non-call-exceptions|omit-frame-pointer|align-|split-"
    // Optimisations, and liberties with floats that a kernel need not take.
    "|inline|keep-|unroll|tree-|ipa-|graphite|loop-|(slp-)?vectorize|vect-cost-model|builtin"
    "|optimize-sibling-calls|merge-|devirtualize|lifetime-dse|strict-(enums|vtable)|math-errno"
    "|(trapping|rounding|reciprocal|associative)-math|finite-math-only|unsafe-math|signed-zeros"
    "|signaling-nans|cx-|excess-precision|honor-"
    // What `float_mode_of` reads.
    "|fast-math|fp-contract=|fp-model="
    // Dialects in which clang gives the same meaning, or an error.
    "|rtti|permissive|concepts|coroutines|constexpr-|threadsafe-statics|openmp|signed-bitfields"
    "|abi-|ext-numeric-literals|extended-identifiers|implicit-|implement-inlines|new-ttp-matching"
    "|new-inheriting-ctors|strong-eval-order|enforce-eh-specs|check-new)"
    // The rest: coverage, the linker's flags, levels of optimisation, and processors. The `-m`
    // flags that change a type are in the lists above.
    "|--?coverage$|-pg?$|-[Ll]|-(no-)?pie$|-(shared|static|rdynamic|nostdlib|s$)|-O|-m)";

/// Flags that take back a part of `-ffast-math`. Kernels have all of it or none.
constexpr const char* careful_flags =
    "^-f(no-(fast-math|finite-math-only|unsafe-math-optimizations|(associative|reciprocal)-math)"
    "|signed-zeros|honor-(nans|infinities)|fp-model=(precise|strict))$";

ir::FloatMode float_mode_of(const Command& flags) {
    const llvm::Regex is_careful(careful_flags);
    // Any flag about floats overrides `-Ofast`, wherever it stands.
    std::optional<bool> fast;
    bool optimizes_fast = false;
    bool contracts = true;
    for (const llvm::StringRef flag : flags) {
        if (flag == "-ffast-math" || flag == "-ffp-model=fast") {
            fast = true;
        } else if (is_careful.match(flag)) {
            fast = false;
            contracts = contracts && flag != "-ffp-model=strict";
        } else if (flag.starts_with("-O")) {
            optimizes_fast = flag == "-Ofast";
        } else if (flag.starts_with("-ffp-contract=")) {
            contracts = flag != "-ffp-contract=off";
        }
    }
    if (fast.value_or(optimizes_fast)) {
        return ir::FloatMode::fast;
    }
    return contracts ? ir::FloatMode::contract : ir::FloatMode::exact;
}

/// The flags, with those that the driver only hands on to a later stage as flags of their own.
Command unwrap(const Command& flags) {
    Command words;
    for (llvm::StringRef flag : flags) {
        if (flag.consume_front("-Wp,")) {
            for (const llvm::StringRef part : llvm::split(flag, ',')) {
                words.push_back(part.str());
            }
        } else if (flag != "-Xclang" && flag != "-Xpreprocessor") {
            words.push_back(flag.str());
        }
    }
    return words;
}

/// The flags that the user vouches for.
Command ignored_flags(const Command& words) {
    Command ignored;
    for (llvm::StringRef word : words) {
        if (word.consume_front("-DWEFT_IGNORED_FLAGS=")) {
            for (const llvm::StringRef flag : llvm::split(word, ',')) {
                ignored.push_back(flag.str());
            }
        }
    }
    return ignored;
}

bool is_gcc_optimization(const HostCompiler& host, llvm::StringRef flag) {
    if (host.is_clang() || !(flag.consume_front("-fno-") || flag.consume_front("-f"))) {
        return false;
    }
    const std::string name = llvm::Regex::escape(flag.split('=').first);
    return llvm::Regex("^ +-f" + name + "([ =[]|$)", llvm::Regex::Newline)
        .match(host.ask({"--help=optimizers"}));
}

bool is_known_to(const std::string& clang, const std::string& flag) {
    return try_to_run({clang, "-Werror", flag, "-fsyntax-only", "-x", "c++", "/dev/null"})
        .succeeded;
}

/// Takes a flag for which clang has another spelling, and returns whether it is one.
bool respell(llvm::StringRef flag, Command& words) {
    if (flag == "-fsingle-precision-constant") {
        words.insert(words.end(), {"-Xclang", "-cl-single-precision-constant"});
    } else if (flag.consume_front("-ffile-prefix-map=")) {
        // weftc reads the sources by the names in clang's debug information.
        words.push_back("-fmacro-prefix-map=" + flag.str());
    } else {
        return false;
    }
    return true;
}

}  // namespace

ClangFlags translate_flags(const HostCompiler& host, const std::string& clang) {
    const llvm::Regex passes_value(passed_with_value);
    const llvm::Regex drops_value(harmless_with_value);
    const llvm::Regex is_passed(passed_flags);
    const llvm::Regex is_refused(refused_flags);
    const llvm::Regex is_harmless(harmless_flags);
    const Command words = unwrap(host.words());
    const Command ignored = ignored_flags(words);
    ClangFlags result{.float_mode = float_mode_of(words)};
    for (auto word = words.begin(); word != words.end(); ++word) {
        const llvm::StringRef flag = *word;
        const bool has_next = word + 1 != words.end();
        if (!flag.starts_with("-") || llvm::is_contained(ignored, *word) ||
            respell(flag, result.words)) {
            continue;
        }
        if (flag.starts_with("-include") && (flag != "-include" || has_next)) {
            // Given this directly, clang's driver would swap a precompiled header for the binary
            // form that lies beside it, which only the host compiler can use.
            const std::string header = flag == "-include" ? *++word : flag.drop_front(8).str();
            result.words.insert(result.words.end(), {"-Xclang", "-include", "-Xclang", header});
        } else if (passes_value.match(flag) && has_next) {
            result.words.insert(result.words.end(), {*word, *(word + 1)});
            ++word;
        } else if (drops_value.match(flag) && has_next) {
            ++word;
        } else if (is_passed.match(flag)) {
            result.words.push_back(*word);
        } else if (is_harmless.match(flag) || is_gcc_optimization(host, flag)) {
            continue;
        } else {
            const bool passes = !is_refused.match(flag) && is_known_to(clang, *word);
            (passes ? result.words : result.refused).push_back(*word);
        }
        if (flag.starts_with("-isystem")) {
            const std::string folder = flag == "-isystem" ? *word : flag.drop_front(8).str();
            result.system_folders.push_back(normal_path(folder + "/"));
        }
    }
    if (result.float_mode == ir::FloatMode::fast) {
        result.words.emplace_back("-ffast-math");
    }
    return result;
}

}  // namespace weft::detail::frontend
