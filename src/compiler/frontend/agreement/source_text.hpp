// Reads C++ as tokens and directives, before and after the preprocessor. weftc is not linked with
// clang, whose lexer would do this.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace weft::detail::frontend {

/// A word, a number, a literal, `...`, `::`, `->`, or any other single character.
struct Token {
    /// A part of the text that was read.
    llvm::StringRef text;
    unsigned line = 0;
    /// Whether it is the first on its line, once lines that end in a backslash are joined.
    bool starts_line = false;

    bool is_word() const;
};

std::vector<Token> tokenize(llvm::StringRef text);

/// The tokens of one line, once lines that end in a backslash are joined.
using TokenLine = std::span<const Token>;

std::vector<TokenLine> split_lines(std::span<const Token> tokens);

/// Such as `ifdef`; empty if the line is no directive.
llvm::StringRef directive_of(TokenLine line);

/// What a preprocessor printed, sorted by where it came from.
struct Preprocessed {
    /// The lines that one inclusion of a file left, by their numbers in that file.
    using Inclusion = std::map<unsigned, std::string>;

    /// Reads the output of `-E -dD`, and keeps the files that are `wanted`.
    Preprocessed(llvm::StringRef output, llvm::function_ref<bool(const std::string&)> wanted);

    /// Each file that was read, by its `normal_path`, with the inclusions that left anything.
    std::map<std::string, std::vector<Inclusion>> files;
    llvm::StringMap<std::string> predefined_macros;
};

}  // namespace weft::detail::frontend
