#include "compiler/frontend/agreement/source_text.hpp"

#include <llvm/ADT/StringExtras.h>
#include <optional>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

bool is_word_letter(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

/// The length of `text` up to and including `end`, or all of it.
std::size_t length_through(llvm::StringRef text, llvm::StringRef end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == llvm::StringRef::npos ? text.size() : at + end.size();
}

std::size_t splice_length(llvm::StringRef text) {
    return text.starts_with("\\\r\n") ? 3 : (text.starts_with("\\\n") ? 2 : 0);
}

/// The length of the comment, blank or spliced line end at the start of `text`, if any.
std::size_t blank_length(llvm::StringRef text) {
    if (text.starts_with("/*")) {
        return length_through(text, "*/", 2);
    }
    if (text.starts_with("//")) {
        std::size_t length = 0;
        while (length < text.size() && text[length] != '\n') {
            length += std::max<std::size_t>(1, splice_length(text.substr(length)));
        }
        return length;
    }
    return llvm::isSpace(text[0]) ? 1 : splice_length(text);
}

/// A quote that is not closed, as in the text of an `#error`, ends with its line.
std::size_t literal_length(llvm::StringRef text) {
    std::size_t length = 1;
    while (length < text.size() && text[length] != text[0] && text[length] != '\n') {
        length += text[length] == '\\' ? 2 : 1;
    }
    return length < text.size() && text[length] == text[0] ? length + 1 : length;
}

std::size_t token_length(llvm::StringRef text) {
    if (llvm::isDigit(text[0])) {
        return text.take_while([](char c) { return is_word_letter(c) || c == '\''; }).size();
    }
    if (const llvm::StringRef word = text.take_while(is_word_letter); !word.empty()) {
        const llvm::StringRef rest = text.substr(word.size());
        if (rest.starts_with("\"") && llvm::is_contained({"R", "LR", "uR", "UR", "u8R"}, word)) {
            const std::string end = (")" + rest.drop_front().split('(').first + "\"").str();
            return length_through(text, end, word.size());
        }
        return word.size();
    }
    if (text[0] == '"' || text[0] == '\'') {
        return literal_length(text);
    }
    for (const llvm::StringRef symbol : {"...", "::", "->"}) {
        if (text.starts_with(symbol)) {
            return symbol.size();
        }
    }
    return 1;
}

/// A line such as `# 12 "file.hpp" 1`.
struct LineMarker {
    unsigned line = 0;
    std::string file;
    bool enters = false;
    bool returns = false;
};

std::optional<LineMarker> read_marker(llvm::StringRef text) {
    LineMarker marker;
    if (!text.consume_front("# ") || text.consumeInteger(10, marker.line) ||
        !text.consume_front(" \"")) {
        return std::nullopt;
    }
    auto [name, flags] = text.rsplit('"');
    while (!name.empty()) {
        unsigned code = 0;
        const bool is_octal = name.consume_front("\\") && !name.take_front(3).getAsInteger(8, code);
        marker.file +=
            is_octal ? llvm::StringRef(std::string{static_cast<char>(code)}) : name.take_front();
        name = name.substr(is_octal ? 3 : 1);
    }
    marker.enters = flags.starts_with(" 1");
    marker.returns = flags.starts_with(" 2");
    return marker;
}

}  // namespace

bool Token::is_word() const {
    return !llvm::isDigit(text[0]) && llvm::all_of(text, is_word_letter);
}

std::vector<Token> tokenize(llvm::StringRef text) {
    text.consume_front("\xEF\xBB\xBF");
    std::vector<Token> tokens;
    unsigned line = 1;
    bool starts_line = true;
    while (!text.empty()) {
        const std::size_t blank = blank_length(text);
        const llvm::StringRef piece = text.take_front(blank != 0 ? blank : token_length(text));
        if (blank == 0) {
            tokens.push_back({piece, line, std::exchange(starts_line, false)});
        }
        starts_line |= piece == "\n";
        line += piece.count('\n');
        text = text.substr(piece.size());
    }
    return tokens;
}

std::vector<TokenLine> split_lines(std::span<const Token> tokens) {
    std::vector<TokenLine> lines;
    for (auto start = tokens.begin(); start != tokens.end();) {
        const auto end = std::ranges::find_if(start + 1, tokens.end(), &Token::starts_line);
        lines.emplace_back(std::exchange(start, end), end);
    }
    return lines;
}

llvm::StringRef directive_of(TokenLine line) {
    return line.size() >= 2 && line[0].text == "#" ? line[1].text : "";
}

Preprocessed::Preprocessed(llvm::StringRef output,
                           llvm::function_ref<bool(const std::string&)> wanted) {
    struct OpenFile {
        std::string name;
        std::string path;
        bool is_wanted = false;
        Inclusion lines;
    };
    std::vector<OpenFile> open(1);
    const auto keep = [&](OpenFile& file) {
        if (file.is_wanted) {
            std::vector<Inclusion>& inclusions = files[file.path];
            if (!file.lines.empty()) {
                inclusions.push_back(std::exchange(file.lines, {}));
            }
        }
    };
    unsigned number = 1;
    for (llvm::StringRef line : llvm::split(output, '\n')) {
        if (const std::optional<LineMarker> marker = read_marker(line)) {
            if (marker->enters) {
                open.emplace_back();
            } else if (marker->returns && open.size() > 1) {
                keep(open.back());
                open.pop_back();
            }
            if (OpenFile& file = open.back(); file.name != marker->file) {
                keep(file);
                file.name = marker->file;
                file.path = normal_path("." / std::filesystem::path(file.name));
                file.is_wanted = !file.name.starts_with('<') && wanted(file.path);
            }
            number = marker->line;
            continue;
        }
        if (open.back().is_wanted && !line.trim().empty()) {
            open.back().lines[number].append(line).push_back(' ');
        } else if (open.back().name.starts_with('<') && line.consume_front("#define ")) {
            predefined_macros[line.split(' ').first] = line.split(' ').second;
        }
        ++number;
    }
    llvm::for_each(open, keep);
}

}  // namespace weft::detail::frontend
