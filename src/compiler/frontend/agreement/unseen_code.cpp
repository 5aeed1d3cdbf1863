#include "compiler/frontend/agreement/unseen_code.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

std::string path_of(const llvm::DIScope& scope) {
    return normal_path(std::filesystem::path(scope.getDirectory().str()) /
                       scope.getFilename().str());
}

/// What the kernels reach, before any of it is optimised away.
class KernelReach {
public:
    explicit KernelReach(const std::string& bitcode) {
        llvm::LLVMContext context;
        const auto module = llvm::cantFail(llvm::parseBitcodeFile({bitcode, ""}, context));
        const std::vector<llvm::Function*> entries = find_entries(*module);
        llvm::SetVector<const llvm::Constant*> reached(entries.begin(), entries.end());
        const auto follow = [&](const llvm::User& user) {
            for (const llvm::Value* operand : user.operand_values()) {
                if (const auto* constant = llvm::dyn_cast<llvm::Constant>(operand)) {
                    reached.insert(constant);
                }
            }
        };
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows while it is read.
        for (std::size_t i = 0; i < reached.size(); ++i) {
            follow(*reached[i]);
            if (const auto* function = llvm::dyn_cast<llvm::Function>(reached[i])) {
                llvm::for_each(llvm::instructions(*function), follow);
                add(*function);
            } else if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(reached[i])) {
                add(*global);
            }
        }
    }

    bool is_empty() const { return functions_.empty(); }

    bool overlaps(const std::string& path, unsigned first, unsigned last) const {
        const auto [begin, end] = functions_.equal_range(path);
        return std::any_of(begin, end, [&](const auto& entry) {
            return entry.second.first <= last && first <= entry.second.second;
        });
    }

    /// Whether a kernel reads a variable of this name that the program could write.
    bool reads(llvm::StringRef name) const { return variables_.contains(name); }

private:
    void add(const llvm::Function& function) {
        const llvm::DISubprogram* const source = function.getSubprogram();
        if (source == nullptr || function.isDeclaration()) {
            return;
        }
        unsigned last = source->getLine();
        for (const llvm::Instruction& instruction : llvm::instructions(function)) {
            const llvm::DILocation* const place = instruction.getDebugLoc();
            if (place != nullptr && place->getFile() == source->getFile()) {
                last = std::max(last, place->getLine());
            }
        }
        functions_.emplace(path_of(*source), std::pair(source->getLine(), last));
    }

    void add(const llvm::GlobalVariable& global) {
        llvm::SmallVector<llvm::DIGlobalVariableExpression*> descriptions;
        global.getDebugInfo(descriptions);
        if (!global.isConstant() && !descriptions.empty()) {
            variables_.insert(descriptions[0]->getVariable()->getName());
        }
    }

    /// The first and last line of each function, by its file.
    std::multimap<std::string, std::pair<unsigned, unsigned>> functions_;
    llvm::StringSet<> variables_;
};

/// Where a token stands.
struct Surroundings {
    /// The line of the brace that opens the outermost function around it. It is 0 outside
    /// functions, and in those that may be evaluated at compile time.
    unsigned body = 0;
    bool is_at_namespace_scope = true;
    /// The tokens since the last brace or semicolon.
    std::vector<llvm::StringRef> head;

    bool head_has(std::initializer_list<llvm::StringRef> words) const {
        return llvm::any_of(head, [&](auto word) { return llvm::is_contained(words, word); });
    }

    bool is_in_parentheses() const { return llvm::count(head, "(") > llvm::count(head, ")"); }

    /// The surroundings inside a brace that opens here.
    Surroundings inside(unsigned line) const {
        const bool is_namespace =
            head_has({"namespace"}) || (head.size() == 2 && head[0] == "extern");
        const bool is_function =
            !head.empty() && !head_has({"constexpr", "consteval", "auto", "["}) &&
            llvm::is_contained({")", "const", "noexcept", "override"}, head.back());
        return {.body = body == 0 && is_function ? line : body,
                .is_at_namespace_scope = is_at_namespace_scope && is_namespace};
    }
};

/// Calls `visit(line, index, surroundings)` for each token of a file, in all branches.
void for_each_token(const UserFile& file, auto visit) {
    std::vector<Surroundings> scopes(1);
    std::vector<std::vector<Surroundings>> before_conditionals;
    for (const TokenLine line : file.lines) {
        const llvm::StringRef directive = directive_of(line);
        if (directive.starts_with("if")) {
            before_conditionals.push_back(scopes);
        } else if (directive.starts_with("el") && !before_conditionals.empty()) {
            scopes = before_conditionals.back();
        } else if (directive == "endif" && !before_conditionals.empty()) {
            before_conditionals.pop_back();
        }
        for (std::size_t i = 0; i < line.size(); ++i) {
            visit(line, i, scopes.back());
            const llvm::StringRef text = line[i].text;
            if (!directive.empty()) {
                continue;
            }
            if (text == "{") {
                scopes.push_back(scopes.back().inside(line[i].line));
            } else if (text == "}" || text == ";") {
                scopes.resize(scopes.size() - (text == "}" && scopes.size() > 1 ? 1 : 0));
                scopes.back().head.clear();
            } else {
                scopes.back().head.push_back(text);
            }
        }
    }
}

/// Whether a word looks like the name in a declaration.
bool is_declared(TokenLine line, std::size_t i, const Surroundings& around) {
    const bool is_keyword = llvm::is_contained(
        {"bool", "char", "short", "int", "long", "unsigned", "float", "double", "void", "auto",
         "const", "noexcept", "decltype", "alignas", "template", "static_assert", "__attribute__"},
        line[i].text);
    if (!directive_of(line).empty() || !line[i].is_word() || is_keyword ||
        around.is_in_parentheses()) {
        return false;
    }
    const llvm::StringRef before = around.head.empty() ? "," : around.head.back();
    const llvm::StringRef after = i + 1 < line.size() ? line[i + 1].text : ";";
    return (Token{before}.is_word() || llvm::StringRef(",>*&").contains(before)) &&
           llvm::StringRef("=({};[:,<").contains(after);
}

/// What the branches of a conditional may give to the code after it.
struct Exports {
    void collect(TokenLine line, std::size_t i, const Surroundings& around) {
        if (directive_of(line) == "define" && i == 2) {
            names.insert(line[i].text);
        } else if (around.body == body && is_declared(line, i, around)) {
            (body == 0 ? names : local_names).insert(line[i].text);
        }
        includes |= directive_of(line) == "include";
    }

    /// The function that the conditional is in, as in `Surroundings`.
    unsigned body = 0;
    llvm::StringSet<> names;
    llvm::StringSet<> local_names;
    bool includes = false;
};

bool is_unseen(const UserFile& file, unsigned line) {
    return file.is_one_sided || llvm::any_of(file.conditionals, [&](const Conditional& other) {
               return other.differs && other.contains(line);
           });
}

/// Whether a kernel, or anything that a kernel might use, names one of the exports. Only the host's
/// functions are free to, and in those that hold a kernel, not the constants and types.
bool is_mentioned(const Exports& exports, const UserFile& home, const Conditionals& conditionals,
                  const KernelReach& reach) {
    bool mentioned = false;
    for (const auto& [path, file] : conditionals.files()) {
        std::set<unsigned> hold_kernels;
        std::set<unsigned> derive_constants;
        for_each_token(file, [&, &path = path, &file = file](TokenLine line, std::size_t i,
                                                             const Surroundings& around) {
            const Token& token = line[i];
            const bool is_reached = reach.overlaps(path, token.line, token.line);
            if (is_reached) {
                hold_kernels.insert(around.body);
            }
            const bool is_export = exports.names.contains(token.text) ||
                                   (&file == &home && around.body == exports.body &&
                                    exports.local_names.contains(token.text));
            const llvm::StringRef directive = directive_of(line);
            if (!is_export || is_unseen(file, token.line) ||
                (!directive.empty() && directive != "define")) {
                return;
            }
            mentioned |= is_reached || around.body == 0 || directive == "define";
            if (around.head_has({"const", "constexpr", "static", "using", "typedef"})) {
                derive_constants.insert(around.body);
            }
        });
        mentioned |= llvm::any_of(derive_constants,
                                  [&](unsigned body) { return hold_kernels.contains(body); });
    }
    return mentioned;
}

bool is_needed(const Conditional& conditional, const std::string& path,
               const Conditionals& conditionals, const KernelReach& reach) {
    const UserFile& file = conditionals.files().at(path);
    bool needed = reach.overlaps(path, conditional.first_line(), conditional.last_line());
    Exports exports;
    for_each_token(file, [&](TokenLine line, std::size_t i, const Surroundings& around) {
        if (&line[i] == conditional.directives[0].data()) {
            // Inside a class or a declaration, it changes something whose name lies outside it.
            exports.body = around.body;
            needed |= around.body == 0 && !(around.is_at_namespace_scope && around.head.empty());
        } else if (conditional.contains(line[i].line)) {
            // An operator is used without being named.
            needed |= reach.reads(line[i].text) || (around.body == 0 && line[i].text == "operator");
            exports.collect(line, i, around);
        }
    });
    for (const auto& [other_path, other] : conditionals.files()) {
        if (exports.includes && other.is_one_sided) {
            needed |= reach.overlaps(other_path, 0, std::numeric_limits<unsigned>::max());
            for_each_token(other, [&](TokenLine line, std::size_t i, const Surroundings& around) {
                needed |= reach.reads(line[i].text);
                exports.collect(line, i, around);
            });
        }
    }
    return needed || is_mentioned(exports, file, conditionals, reach);
}

}  // namespace

std::vector<Disagreement> find_needed_unseen_code(const Conditionals& conditionals,
                                                  const std::string& bitcode) {
    std::vector<Disagreement> found;
    std::optional<KernelReach> reach;
    for (const auto& [path, file] : conditionals.files()) {
        for (const Conditional& conditional : file.conditionals) {
            if (!conditional.differs) {
                continue;
            }
            if (!reach) {
                reach.emplace(bitcode);
            }
            if (!reach->is_empty() && is_needed(conditional, path, conditionals, *reach)) {
                found.push_back(
                    {{.file = path, .line = conditional.first_line(), .column = 1},
                     "a kernel may depend on this conditional, in which clang can't follow the "
                     "host compiler",
                     "write the host compiler's branch in C++ that clang takes too, or move it "
                     "into a function that no kernel calls; include a library with -isystem"});
            }
        }
    }
    return found;
}

}  // namespace weft::detail::frontend
