#include "compiler/frontend/agreement/lambdas.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <set>

#include "compiler/frontend/agreement/source_text.hpp"
#include "compiler/ir/names/kernel_name.hpp"

namespace weft::detail::frontend {
namespace {

/// Each closure type in a `readable_name`, with its scope: `f<int>(int)::{lambda()#2}`. They are in
/// the order of `KernelName::ordinals`.
std::vector<llvm::StringRef> closures_in(llvm::StringRef name) {
    std::vector<llvm::StringRef> closures;
    for (std::size_t at = 0; (at = name.find(")#", at)) != llvm::StringRef::npos; ++at) {
        const std::size_t end = name.find('}', at) + 1;
        std::size_t start = end;
        for (int depth = 0; start > 0; --start) {
            const char before = name[start - 1];
            depth += static_cast<int>(llvm::StringRef(">)}").contains(before)) -
                     static_cast<int>(llvm::StringRef("<({").contains(before));
            const bool is_qualifier = name.substr(start).starts_with("const::");
            if (depth < 0 || (depth == 0 && before == ' ' && !is_qualifier)) {
                break;
            }
        }
        closures.push_back(name.slice(start, end));
    }
    return closures;
}

/// A part of the qualified name of the outermost function, class or variable around a closure.
std::string outermost_name(llvm::StringRef closure) {
    constexpr llvm::StringLiteral anonymous = "(anonymous namespace)::";
    llvm::StringRef name;
    while (true) {
        closure.consume_front(anonymous);
        const llvm::StringRef part = closure.take_front(closure.find_first_of("<({:"));
        if (part.empty() || (part.starts_with("operator") && !name.empty())) {
            return name.str();
        }
        name = part;
        closure = closure.substr(part.size());
        if (!closure.consume_front("::")) {
            return name.str();
        }
    }
}

/// The places of the fold expressions that may hold a lambda: a `...` after an operator or a
/// parenthesis, in parentheses that also hold a `]` and then a `{`. Those that may have a lambda on
/// either side come first.
std::vector<CallFrame> find_folds(const Clang& clang) {
    const Preprocessed source(clang.preprocess(), [](const std::string& path) {
        return !is_weft_header(path) && !is_standard_header(path);
    });
    struct Group {
        unsigned ellipsis_line = 0;
        bool has_bracket = false;
        /// Before and after the ellipsis.
        std::array<bool, 2> has_lambda{};
    };
    std::vector<CallFrame> folds;
    for (const auto& [path, inclusions] : source.files) {
        std::vector<Group> open;
        llvm::StringRef before;
        const auto read = [&, &path = path](llvm::StringRef token, unsigned line) {
            for (Group& group : open) {
                group.has_bracket |= token == "]";
                group.has_lambda[group.ellipsis_line != 0 ? 1 : 0] |=
                    group.has_bracket && token == "{";
            }
            if (token == "(") {
                open.emplace_back();
            } else if (token == "..." && !open.empty() &&
                       llvm::StringRef("(,+-*/%^&|=<>").contains(before)) {
                open.back().ellipsis_line = line;
            } else if (token == ")" && !open.empty()) {
                const Group& group = open.back();
                const auto sides = llvm::count(group.has_lambda, true);
                if (group.ellipsis_line != 0 && sides != 0) {
                    folds.insert(sides == 2 ? folds.begin() : folds.end(),
                                 {.file = path, .line = group.ellipsis_line, .column = 1});
                }
                open.pop_back();
            }
            before = token;
        };
        for (const Preprocessed::Inclusion& lines : inclusions) {
            for (const auto& [number, text] : lines) {
                for (const Token& token : tokenize(text)) {
                    read(token.text, number);
                }
            }
        }
    }
    return folds;
}

/// The lambdas in the syntax trees of some declarations and their instances.
class LambdaTree {
public:
    /// `dump` is a series of JSON objects.
    explicit LambdaTree(llvm::StringRef dump) {
        for (const llvm::StringRef text : llvm::split(dump, "\n}")) {
            if (!text.trim().empty()) {
                llvm::Expected<llvm::json::Value> tree = llvm::json::parse((text + "}").str());
                if (!tree) {
                    throw std::runtime_error(llvm::toString(tree.takeError()));
                }
                visit(*tree->getAsObject());
            }
        }
    }

    /// The positions of closures in the order of the source, if that is also g++'s order for them.
    std::optional<std::vector<unsigned>> order(const std::vector<std::string>& closures) const {
        std::vector<unsigned> positions;
        std::set<Place> places;
        for (const std::string& closure : closures) {
            const auto found = instances_.find(closure);
            if (found == instances_.end()) {
                return std::nullopt;
            }
            positions.push_back(found->second.position);
            places.insert(found->second.place);
        }
        const auto is_wanted = [&](const Place& place) { return places.contains(place); };
        const bool straddles = llvm::any_of(folds_, [&](const auto& operands) {
            return llvm::any_of(operands.first, is_wanted) &&
                   llvm::any_of(operands.second, is_wanted);
        });
        return straddles ? std::nullopt : std::optional(positions);
    }

private:
    using Node = llvm::json::Object;
    /// Where a lambda is written, and where the macro that holds it is used, as offsets.
    using Place = std::pair<std::int64_t, std::int64_t>;

    struct Instance {
        unsigned position;
        Place place;
    };

    static std::vector<const Node*> children(const Node& node) {
        std::vector<const Node*> nodes;
        if (const llvm::json::Array* inner = node.getArray("inner")) {
            for (const llvm::json::Value& child : *inner) {
                nodes.push_back(child.getAsObject());
            }
        }
        return nodes;
    }

    static Place place_of(const Node& lambda) {
        const Node& start = *lambda.getObject("range")->getObject("begin");
        const auto offset = [&](llvm::StringRef part) {
            const Node* const within = start.getObject(part);
            return (within != nullptr ? *within : start).getInteger("offset").value_or(0);
        };
        return {offset("spellingLoc"), offset("expansionLoc")};
    }

    /// The symbol of any member of a closure. It has none while its template is not instantiated.
    static std::optional<llvm::StringRef> member_symbol(const Node& declaration) {
        for (const Node* member : children(declaration)) {
            const auto symbol = member->getString("kind") == "FunctionTemplateDecl"
                                    ? member_symbol(*member)
                                    : member->getString("mangledName");
            if (symbol && symbol->starts_with("_Z")) {
                return symbol;
            }
        }
        return std::nullopt;
    }

    void add(const Node& lambda) {
        const std::string member =
            ir::readable_name(member_symbol(*children(lambda).at(0)).value_or(""));
        // The others lie in this closure's scope, or among the member's parameters.
        llvm::StringRef own;
        for (const llvm::StringRef closure : closures_in(member)) {
            if (own.empty() || closure.begin() <= own.begin()) {
                own = closure;
            }
        }
        const Instance instance{static_cast<unsigned>(instances_.size()), place_of(lambda)};
        instances_.try_emplace(own.str(), instance);
    }

    /// Returns the places of the lambdas in `node`.
    std::set<Place> visit(const Node& node) {
        std::set<Place> places;
        if (node.getString("kind") == "LambdaExpr") {
            add(node);
            places.insert(place_of(node));
        }
        std::pair<std::set<Place>, std::set<Place>> last_two;
        for (const Node* child : children(node)) {
            last_two.first = std::exchange(last_two.second, visit(*child));
            places.insert(last_two.second.begin(), last_two.second.end());
        }
        if (node.getString("kind") == "CXXFoldExpr") {
            folds_.push_back(std::move(last_two));
        }
        return places;
    }

    std::map<std::string, Instance> instances_;
    /// The lambdas in the two operands of each fold.
    std::vector<std::pair<std::set<Place>, std::set<Place>>> folds_;
};

/// Kernels of one name, which differ in the number of their lambda at `index`.
struct Namesakes {
    std::vector<ir::Kernel*> kernels;
    std::size_t index = 0;
    /// That lambda of each kernel.
    std::vector<std::string> closures;
};

ir::KernelName name_of(const ir::Kernel& kernel) {
    return {kernel.identity.callable_type, kernel.identity.signature_type};
}

bool is_demangled(llvm::StringRef closure) { return closure.contains("{lambda("); }

/// Only those in templates, where alone a fold can be.
std::vector<Namesakes> find_namesakes(ir::Module& kernels) {
    std::vector<std::pair<ir::KernelName, std::vector<ir::Kernel*>>> groups;
    for (ir::Kernel& kernel : kernels) {
        const ir::KernelName name = name_of(kernel);
        auto group =
            llvm::find_if(groups, [&](auto& other) { return other.first.resembles(name); });
        if (group == groups.end()) {
            group = groups.insert(group, {name, {}});
        }
        group->second.push_back(&kernel);
    }
    std::vector<Namesakes> found;
    for (const auto& [name, members] : groups) {
        for (std::size_t i = 0; members.size() > 1 && i < name.ordinals().size(); ++i) {
            Namesakes namesakes{members, i, {}};
            bool varies = false;
            for (const ir::Kernel* kernel : members) {
                const std::string both = ir::readable_name(kernel->identity.callable_type) + " " +
                                         ir::readable_name(kernel->identity.signature_type);
                namesakes.closures.push_back(closures_in(both).at(i).str());
                varies |= name_of(*kernel).ordinals().at(i) != name.ordinals()[i];
            }
            const llvm::StringRef scope =
                llvm::StringRef(namesakes.closures[0]).rsplit("::{lambda(").first;
            const bool is_in_template = scope.contains('<') && !outermost_name(scope).empty();
            if (varies && (is_in_template || !is_demangled(namesakes.closures[0]))) {
                found.push_back(std::move(namesakes));
            }
        }
    }
    return found;
}

}  // namespace

std::vector<Disagreement> order_lambdas_as_gcc(ir::Module& kernels, const Clang& clang) {
    const std::vector<Namesakes> doubts = find_namesakes(kernels);
    const std::vector<CallFrame> folds =
        doubts.empty() ? std::vector<CallFrame>{} : find_folds(clang);
    if (folds.empty()) {
        return {};
    }
    std::map<std::string, LambdaTree> trees;
    for (const Namesakes& namesakes : doubts) {
        if (!is_demangled(namesakes.closures[0])) {
            return {{folds.front(),
                     "a fold expression leaves it in doubt which lambda is '" +
                         namesakes.kernels[0]->name + "'",
                     "make it a named function"}};
        }
        const std::string name = outermost_name(namesakes.closures[0]);
        if (!trees.contains(name)) {
            trees.emplace(name, LambdaTree(clang.dump_syntax(name)));
        }
        const auto positions = trees.at(name).order(namesakes.closures);
        if (!positions) {
            return {{folds.front(),
                     "a fold expression leaves it in doubt which lambda of '" + name + "' is which",
                     "launch the lambda of the fold's initial value in a statement of its own, or "
                     "make it a named function"}};
        }
        for (const auto& [kernel, position] : llvm::zip(namesakes.kernels, *positions)) {
            std::vector<unsigned>& order = kernel->identity.lambda_order;
            if (order.empty()) {
                order = name_of(*kernel).ordinals();
            }
            order[namesakes.index] = position;
        }
    }
    return {};
}

}  // namespace weft::detail::frontend
