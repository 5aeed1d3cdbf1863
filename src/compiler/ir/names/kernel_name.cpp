#include "compiler/ir/names/kernel_name.hpp"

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

/// Only some compilers spell out a lambda's template parameters, which older libraries can't read.
std::string without_template_parameters(std::string name) {
    for (std::size_t at = 0; (at = name.find("UlT", at)) != std::string::npos; ++at) {
        while (const std::size_t length =
                   template_parameter_length(std::string_view(name).substr(at + 2))) {
            name.erase(at + 2, length);
        }
    }
    return name;
}

/// In a template's signature, only clang keeps the `std::` of a name such as `std::is_same_v<T,
/// U>`.
std::string without_std_qualifiers(std::string name) {
    constexpr std::string_view qualifier = "sr3stdE";
    for (std::size_t at = 0; (at = name.find(qualifier, at)) != std::string::npos;) {
        name.erase(at, qualifier.size());
    }
    return name;
}

/// A mangled name without the `variables` that hold its lambdas, its brackets, its marks of
/// internal linkage and its references to earlier parts, all of which depend on those variables.
std::string mangled_words(std::string name, std::span<const std::string> variables) {
    for (const std::string& variable : variables) {
        const std::string scope = std::to_string(variable.size()) + variable + "MUl";
        for (std::size_t at = 0; (at = name.find(scope)) != std::string::npos;) {
            name.replace(at, scope.size(), "Ul");
        }
    }
    // The references go first, since `SE_` would pass for a lambda's number.
    for (std::size_t at = 0; (at = name.find('S', at)) != std::string::npos;) {
        const std::size_t end = name.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at);
        if (end != std::string::npos && name[end] == '_') {
            name.erase(at, end + 1 - at);
        } else {
            ++at;
        }
    }
    name = with_ordinals_spelt(without_template_parameters(std::move(name)));
    std::erase_if(name,
                  [](char letter) { return letter == 'N' || letter == 'E' || letter == 'L'; });
    return name;
}

}  // namespace

std::string readable_name(std::string_view mangled) {
    std::string name = without_std_qualifiers(without_template_parameters(std::string(mangled)));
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

KernelName KernelName::outline(std::span<const std::string> variables) const {
    KernelName coarse("");
    const auto outline_of = [&](const std::string& mangled) {
        return mangled.find("Ul") == std::string::npos
                   ? readable_name(mangled)
                   : coarse.take_ordinals(mangled_words(mangled, variables));
    };
    coarse.callable_ = outline_of(mangled_[0]);
    coarse.signature_ = outline_of(mangled_[1]);
    return coarse;
}

std::string KernelName::take_ordinals(std::string name) {
    for (std::size_t at = 0; (at = name.find(")#", at)) != std::string::npos; ++at) {
        const char* digits = name.data() + at + 2;
        const char* end =
            std::from_chars(digits, name.data() + name.size(), ordinals_.emplace_back()).ptr;
        name.erase(at + 1, end - digits + 1);
    }
    return name;
}

}  // namespace weft::detail::ir
