// Makes the user's own files see the host compiler's macros, while libraries see clang's.
//
// Defining `__GNUC__` as g++ does, and hiding `__clang__`, would break the system's headers. Nor
// can a flag change `__has_include`, or the macros that those headers derive. So this compares what
// the two preprocessors keep of the user's files. Where they take different branches of an `#if`,
// clang gets a copy of the file in which the condition is replaced by the host compiler's answer.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/frontend/agreement/source_text.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/driver/clang.hpp"

namespace weft::detail::frontend {

/// From an `#if` to its `#endif`.
struct Conditional {
    enum class State : std::uint8_t {
        /// Clang decides it, and so far as the host compiler does.
        agreed,
        /// Clang is given the host compiler's answer.
        imposed,
        /// Clang decides it, since it can't be given that answer, or can't compile that branch.
        left_to_clang,
    };

    unsigned first_line() const { return directives.front().front().line; }
    unsigned last_line() const { return directives.back().back().line; }
    bool contains(unsigned line) const { return first_line() <= line && line <= last_line(); }

    /// Branch `i` lies between directives `i` and `i + 1`.
    std::vector<TokenLine> directives;
    State state = State::agreed;
    /// The branch that the host compiler takes; past the last one if it takes none.
    std::size_t answer = 0;
    /// Whether clang takes another branch all the same.
    bool differs = false;
};

/// One of the user's files. Its parts refer to its text, so it stays where it is made.
struct UserFile {
    explicit UserFile(const std::string& path);
    UserFile(const UserFile&) = delete;
    UserFile& operator=(const UserFile&) = delete;

    std::string text;
    std::vector<Token> tokens;
    std::vector<TokenLine> lines;
    /// All but its include guard.
    std::vector<Conditional> conditionals;
    /// Whether only one of the compilers reads it.
    bool is_one_sided = false;
};

class Conditionals {
public:
    /// `files` are those that the host compiler reads. It is run only if one of the user's has a
    /// conditional other than its include guard, or names a predefined macro.
    Conditionals(const HostCompiler& host, const SourceFiles& sources,
                 const std::vector<std::string>& files);

    /// Has `clang` follow the host compiler, in all the conditionals that are not given up.
    void impose_on(Clang& clang);

    /// Leaves to clang the imposed conditionals that its `errors` point into, or all if they point
    /// into none. Returns whether there were any.
    bool give_up_at(const std::string& errors);

    /// By their `normal_path`.
    const std::map<std::string, UserFile>& files() const { return files_; }

private:
    Preprocessed read(const std::string& output) const;
    bool compare(const Preprocessed& by_clang);
    std::map<std::string, std::string> edited_files() const;

    const SourceFiles* sources_;
    std::map<std::string, UserFile> files_;
    std::optional<Preprocessed> by_host_;
    /// The predefined macros to which the host compiler gives another number or string.
    llvm::StringMap<std::string> host_values_;
};

}  // namespace weft::detail::frontend
