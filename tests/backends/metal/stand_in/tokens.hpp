// Preprocessed Metal Shading Language, and the rules of that language which C++ lacks.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace stand_in {

struct LanguageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Token {
    /// The white space and the directives before it.
    std::string gap;
    std::string text;

    bool operator==(const char* other) const { return text == other; }
};

std::vector<Token> tokenize(const std::string& source);

/// The position of the bracket that closes the one at `open`.
std::size_t closing(std::span<const Token> tokens, std::size_t open);

bool is_address_space(const Token& token);
bool is_vector_type(const Token& token);

/// Throws `LanguageError` for `double`, `long long`, `goto`, recursion, or a pointer or reference
/// with no address space.
void check_language(std::span<const Token> tokens);

}  // namespace stand_in
