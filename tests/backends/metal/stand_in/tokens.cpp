#include "tokens.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

namespace stand_in {
namespace {

using Names = std::set<std::string>;

bool is_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_name(const Token& token) {
    return is_word(token.text[0]) && std::isdigit(token.text[0]) == 0;
}

/// The built-in types, and those that the source declares. A template's parameter may hold an
/// address space, and so is left out.
Names find_types(std::span<const Token> tokens) {
    Names types{"void",   "bool",        "char",       "uchar",       "short", "ushort",
                "int",    "uint",        "long",       "ulong",       "half",  "float",
                "bfloat", "atomic_uint", "atomic_int", "atomic_float"};
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        if (tokens[i] == "struct" && is_name(tokens[i + 1])) {
            types.insert(tokens[i + 1].text);
        } else if (tokens[i] == "typedef") {
            std::size_t end = i;
            while (end + 1 < tokens.size() && tokens[end] != ";") {
                end = tokens[end] == "{" ? closing(tokens, end) : end + 1;
            }
            types.insert(tokens[end - 1].text);
        }
    }
    return types;
}

void check_address_spaces(std::span<const Token> tokens) {
    const Names types = find_types(tokens);
    const auto is_in_type = [&](const Token& token) {
        return types.contains(token.text) || is_vector_type(token) || is_address_space(token) ||
               token == "const" || token == "volatile" || token == "unsigned";
    };
    for (std::size_t i = 1; i < tokens.size(); ++i) {
        std::size_t start = i;
        while ((tokens[i] == "*" || tokens[i] == "&") && start > 0 &&
               is_in_type(tokens[start - 1])) {
            --start;
        }
        if (start != i &&
            std::ranges::none_of(tokens.subspan(start, i - start), is_address_space)) {
            throw LanguageError("a pointer or reference to " + tokens[i - 1].text +
                                " must have an address space");
        }
    }
}

void check_recursion(std::span<const Token> tokens) {
    std::multimap<std::string, Names> callees;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        const std::size_t body =
            is_name(tokens[i]) && tokens[i + 1] == "(" ? closing(tokens, i + 1) + 1 : 0;
        if (body != 0 && body < tokens.size() && tokens[body] == "{") {
            Names& called = callees.emplace(tokens[i].text, Names{})->second;
            const std::size_t end = closing(tokens, body);
            for (i = body; i < end; ++i) {
                if (tokens[i + 1] == "(") {
                    called.insert(tokens[i].text);
                }
            }
        }
    }
    for (const auto& [function, called] : callees) {
        Names seen = called;
        for (std::vector<std::string> next(called.begin(), called.end()); !next.empty();) {
            const std::string name = std::move(next.back());
            next.pop_back();
            // An overload may call its namesake.
            if (callees.count(name) != 1) {
                continue;
            }
            if (name == function) {
                throw LanguageError("the function " + function + " is recursive");
            }
            std::ranges::copy_if(
                callees.find(name)->second, std::back_inserter(next),
                [&](const std::string& other) { return seen.insert(other).second; });
        }
    }
}

}  // namespace

std::vector<Token> tokenize(const std::string& source) {
    std::vector<Token> tokens;
    for (std::size_t at = 0;;) {
        std::size_t start = source.find_first_not_of(" \t\r\n", at);
        while (start != std::string::npos && source[start] == '#') {
            start = source.find_first_not_of(" \t\r\n", source.find('\n', start));
        }
        if (start == std::string::npos) {
            return tokens;
        }
        std::size_t end = start + 1;
        while (is_word(source[start]) && is_word(source[end])) {
            ++end;
        }
        tokens.push_back({source.substr(at, start - at), source.substr(start, end - start)});
        at = end;
    }
}

std::size_t closing(std::span<const Token> tokens, std::size_t open) {
    int depth = 0;
    for (std::size_t i = open; i < tokens.size(); ++i) {
        const char letter = tokens[i].text[0];
        depth += letter == '(' || letter == '[' || letter == '{' ? 1 : 0;
        depth -= letter == ')' || letter == ']' || letter == '}' ? 1 : 0;
        if (depth == 0) {
            return i;
        }
    }
    throw LanguageError("a bracket is not closed");
}

bool is_address_space(const Token& token) {
    return token == "device" || token == "constant" || token == "threadgroup" || token == "thread";
}

bool is_vector_type(const Token& token) {
    const std::string_view scalar(token.text.data(), token.text.size() - 1);
    return token.text.back() >= '2' && token.text.back() <= '4' &&
           (scalar == "int" || scalar == "uint" || scalar == "ulong" || scalar == "float");
}

void check_language(std::span<const Token> tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i] == "double" || tokens[i] == "goto" ||
            (i > 0 && tokens[i] == "long" && tokens[i - 1] == "long")) {
            throw LanguageError("'" + tokens[i].text + "' is not supported in Metal");
        }
    }
    check_address_spaces(tokens);
    check_recursion(tokens);
}

}  // namespace stand_in
