#include "compiler/frontend/agreement/conditionals.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

using State = Conditional::State;

bool is_include_guard(const Conditional& conditional, const UserFile& file) {
    const std::vector<TokenLine>& lines = file.lines;
    return conditional.directives[0].data() == lines[0].data() &&
           directive_of(lines[0]) == "ifndef" && directive_of(lines[1]) == "define" &&
           (lines[1].size() == 3 || lines[1].size() == 4) &&
           lines[1][2].text == lines[0].back().text;
}

bool may_test_compiler(const UserFile& file, const HostCompiler& host) {
    return !file.conditionals.empty() || llvm::any_of(file.tokens, [&](const Token& token) {
        return token.text.starts_with("__") && host.macros().contains(token.text);
    });
}

/// The branches that a preprocessor took, in any inclusion of the file. A branch that leaves
/// nothing counts as none, which has the number after the last branch's.
std::set<std::size_t> branches_taken(const Conditional& conditional,
                                     const std::vector<Preprocessed::Inclusion>& inclusions) {
    const std::vector<TokenLine>& directives = conditional.directives;
    std::set<std::size_t> taken;
    for (const Preprocessed::Inclusion& lines : inclusions) {
        std::size_t branch = 0;
        for (; branch + 1 < directives.size(); ++branch) {
            const auto kept = lines.upper_bound(directives[branch].back().line);
            if (kept != lines.end() && kept->first < directives[branch + 1].front().line) {
                break;
            }
        }
        taken.insert(branch);
    }
    return inclusions.empty() ? std::set{directives.size() - 1} : taken;
}

/// Changes parts of a text, and keeps the numbers of its lines.
class TextEditor {
public:
    explicit TextEditor(llvm::StringRef text) : text_(text) {}

    void replace(const Token& first, const Token& last, std::string words) {
        const llvm::StringRef old(first.text.begin(), last.text.end() - first.text.begin());
        for (std::size_t ends = old.count('\n'); ends > 0; --ends) {
            words += " \\\n";
        }
        edits_[old.begin()] = {old.end(), std::move(words)};
    }

    bool has_edits() const { return !edits_.empty(); }

    std::string result() const {
        std::string edited;
        const char* done = text_.begin();
        for (const auto& [start, edit] : edits_) {
            edited.append(done, start).append(edit.second);
            done = edit.first;
        }
        return edited.append(done, text_.end());
    }

private:
    llvm::StringRef text_;
    /// For the start of each part, its end and its replacement.
    std::map<const char*, std::pair<const char*, std::string>> edits_;
};

void write_answer(TextEditor& editor, const Conditional& conditional) {
    for (std::size_t i = 0; i + 1 < conditional.directives.size(); ++i) {
        const TokenLine line = conditional.directives[i];
        editor.replace(
            line[1], line.back(),
            std::string(i == 0 ? "if " : "elif ") + (i == conditional.answer ? "1" : "0"));
    }
}

/// Writes out the macros that code, or the body of a macro, uses as values.
void write_values(TextEditor& editor, TokenLine line, const llvm::StringMap<std::string>& values) {
    const llvm::StringRef directive = directive_of(line);
    if (!directive.empty() && (directive != "define" || line.size() < 3)) {
        return;
    }
    for (const Token& token : line.subspan(directive.empty() ? 0 : 3)) {
        if (const auto value = values.find(token.text); value != values.end()) {
            editor.replace(token, token, value->second);
        }
    }
}

}  // namespace

UserFile::UserFile(const std::string& path)
    // A `#line` directive may name a file that isn't there.
    : text(llvm::sys::fs::is_regular_file(path) ? read_file(path) : ""),
      tokens(tokenize(text)),
      lines(split_lines(tokens)) {
    std::vector<Conditional> open;
    for (const TokenLine line : lines) {
        const llvm::StringRef directive = directive_of(line);
        if (directive.starts_with("if")) {
            open.push_back({.directives = {line}});
        } else if (!open.empty() && (directive.starts_with("el") || directive == "endif")) {
            open.back().directives.push_back(line);
            if (directive == "endif") {
                conditionals.push_back(std::move(open.back()));
                open.pop_back();
            }
        }
    }
    std::erase_if(conditionals, [&](const auto& one) { return is_include_guard(one, *this); });
}

Conditionals::Conditionals(const HostCompiler& host, const SourceFiles& sources,
                           const std::vector<std::string>& files)
    : sources_(&sources) {
    bool has_doubt = false;
    for (const std::string& name : files) {
        if (const std::string path = normal_path(name); !sources.is_library(path)) {
            has_doubt |= may_test_compiler(files_.try_emplace(path, path).first->second, host);
        }
    }
    if (has_doubt) {
        by_host_ = read(host.preprocess());
    }
}

Preprocessed Conditionals::read(const std::string& output) const {
    return {output, [&](const std::string& path) { return !sources_->is_library(path); }};
}

// Returns whether it found more to impose.
bool Conditionals::compare(const Preprocessed& by_clang) {
    for (const auto& [path, inclusions] : by_clang.files) {
        files_.try_emplace(path, path);
    }
    bool found = false;
    for (auto& [path, file] : files_) {
        const auto in_host = by_host_->files.find(path);
        const auto in_clang = by_clang.files.find(path);
        const bool host_reads = in_host != by_host_->files.end();
        const bool clang_reads = in_clang != by_clang.files.end();
        file.is_one_sided = host_reads != clang_reads;
        for (Conditional& conditional : file.conditionals) {
            conditional.differs = false;
            if (!host_reads || !clang_reads || conditional.state == State::imposed) {
                continue;
            }
            const std::set<std::size_t> answers = branches_taken(conditional, in_host->second);
            conditional.differs = answers != branches_taken(conditional, in_clang->second);
            // One answer must serve every inclusion of the file.
            if (conditional.differs && conditional.state == State::agreed && answers.size() == 1) {
                conditional.state = State::imposed;
                conditional.answer = *answers.begin();
                found = true;
            }
        }
    }
    return found;
}

std::map<std::string, std::string> Conditionals::edited_files() const {
    std::map<std::string, std::string> texts;
    for (const auto& [path, file] : files_) {
        TextEditor editor(file.text);
        for (const Conditional& conditional : file.conditionals) {
            if (conditional.state == State::imposed) {
                write_answer(editor, conditional);
            }
        }
        for (const TokenLine line : file.lines) {
            write_values(editor, line, host_values_);
        }
        if (editor.has_edits()) {
            texts[path] = editor.result();
        }
    }
    return texts;
}

void Conditionals::impose_on(Clang& clang) {
    if (!by_host_) {
        return;
    }
    // An imposed branch may include further files, or define macros that others test.
    const llvm::Regex is_literal(R"(^([0-9][0-9A-Za-z]*|".*")$)");
    for (bool has_more = true; has_more;) {
        clang.replace_files(edited_files());
        const Preprocessed by_clang = read(clang.preprocess());
        for (const auto& [name, value] : by_host_->predefined_macros) {
            if (name.starts_with("__") && is_literal.match(value) &&
                by_clang.predefined_macros.lookup(name) != value) {
                host_values_[name] = value;
            }
        }
        has_more = compare(by_clang);
    }
    clang.replace_files(edited_files());
}

bool Conditionals::give_up_at(const std::string& errors) {
    bool found = false;
    const auto give_up = [&](UserFile& file, unsigned first, unsigned last) {
        for (Conditional& outer : file.conditionals) {
            if (outer.state != State::imposed || outer.last_line() < first ||
                last < outer.first_line()) {
                continue;
            }
            for (Conditional& inner : file.conditionals) {
                if (outer.contains(inner.first_line())) {
                    inner.state = State::left_to_clang;
                }
            }
            found = true;
        }
    };
    const llvm::Regex has_place("^(In file included from )?([^:]+):([0-9]+):");
    for (const llvm::StringRef line : llvm::split(errors, '\n')) {
        llvm::SmallVector<llvm::StringRef> parts;
        unsigned number = 0;
        if (has_place.match(line, &parts) && !parts[3].getAsInteger(10, number)) {
            if (const auto file = files_.find(normal_path(parts[2].str())); file != files_.end()) {
                give_up(file->second, number, number);
            }
        }
    }
    if (!found) {
        for (auto& [path, file] : files_) {
            give_up(file, 0, std::numeric_limits<unsigned>::max());
        }
    }
    return found;
}

}  // namespace weft::detail::frontend
