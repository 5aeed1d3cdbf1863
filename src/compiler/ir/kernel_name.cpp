#include "compiler/ir/kernel_name.hpp"

#include <cxxabi.h>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>

namespace weft::detail::ir {

namespace {

/// The length of a lambda's template parameter at the start of `mangled`: a type or an integer, or
/// a pack of either.
std::size_t template_parameter_length(std::string_view mangled) {
    const std::size_t pack = mangled.starts_with("Tp") ? 2 : 0;
    mangled.remove_prefix(pack);
    if (mangled.starts_with("Tn") && mangled.size() > 2 && mangled[2] >= 'a' && mangled[2] <= 'z') {
        return pack + 3;
    }
    return mangled.starts_with("Ty") ? pack + 2 : 0;
}

std::optional<std::string> try_to_demangle(const std::string& name) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
    return text != nullptr ? std::optional<std::string>(text.get()) : std::nullopt;
}

/// Older libraries can't demangle a generic lambda whose parameters expand a pack. This drops the
/// expansion of an expression. That of a type becomes a pointer, since later parts of the name
/// refer to types by their count.
std::string without_expansions(std::string name) {
    for (std::size_t at = name.find("Ul"); at < name.size(); ++at) {
        if (name.compare(at, 4, "XspT") == 0) {
            name.erase(at + 1, 2);
        } else if (name.compare(at, 2, "Dp") == 0) {
            name.replace(at, 2, "P");
        }
    }
    return name;
}

/// For a name that can't be demangled: spells what may be a lambda's number, `E_`, `E0_` and so on,
/// as a demangler would. Anything else of that form is the same for both compilers.
std::string with_ordinals_spelt(std::string name) {
    for (std::size_t at = name.find("Ul"); (at = name.find('E', at)) != std::string::npos; ++at) {
        unsigned number = 0;
        const char* const digits = name.data() + at + 1;
        const char* const end = std::from_chars(digits, name.data() + name.size(), number).ptr;
        if (*end == '_') {
            name.replace(at, end - digits + 2,
                         ")#" + std::to_string(end == digits ? 1 : number + 2) + "}");
        }
    }
    return name;
}

}  // namespace

std::string readable_name(std::string_view mangled) {
    // Only some compilers spell out a lambda's template parameters, which older libraries can't
    // read.
    std::string name(mangled);
    for (std::size_t at = 0; (at = name.find("UlT", at)) != std::string::npos; ++at) {
        while (const std::size_t length =
                   template_parameter_length(std::string_view(name).substr(at + 2))) {
            name.erase(at + 2, length);
        }
    }
    std::optional<std::string> text = try_to_demangle(name);
    text = text ? text : try_to_demangle(without_expansions(name));
    if (!text) {
        return with_ordinals_spelt(name);
    }
    name = *text;
    for (std::size_t at = 0; (at = name.find("[abi:", at)) != std::string::npos;) {
        name.erase(at, name.find(']', at) + 1 - at);
    }
    return name;
}

bool KernelName::is_lambda_of(std::string_view variable, const KernelName& other) const {
    const std::string scope = std::string(variable) + "::{lambda(";
    return !variable.empty() && signature_ == other.signature_ && callable_.starts_with(scope) &&
           callable_.find("{lambda(", scope.size()) == std::string::npos;
}

std::string KernelName::normalize(std::string_view mangled) {
    std::string name = readable_name(mangled);
    for (std::size_t at = 0; (at = name.find(")#", at)) != std::string::npos; ++at) {
        const char* digits = name.data() + at + 2;
        const char* end =
            std::from_chars(digits, name.data() + name.size(), ordinals_.emplace_back()).ptr;
        name.erase(at + 1, end - digits + 1);
    }
    return name;
}

}  // namespace weft::detail::ir
