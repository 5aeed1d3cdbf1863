// The names by which the host compiler's launches are paired with weftc's kernels.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail::ir {

/// A demangled symbol or type, without the details that only some compilers mangle. Of a name
/// that the C++ library can't demangle, only the numbers of the lambdas are made readable.
std::string readable_name(std::string_view mangled);

/// Names a launch in a way on which g++ and clang agree. They mangle almost everything alike, but
/// number lambdas differently.
class KernelName {
public:
    /// From the mangled types of pointers to the callable and to its signature, or from one symbol
    /// that holds both.
    KernelName(std::string_view callable_type, std::string_view signature_type = "")
        : mangled_{std::string(callable_type), std::string(signature_type)},
          callable_(normalize(callable_type)),
          signature_(normalize(signature_type)) {}

    /// Whether the two are the same but for the numbers of their lambdas.
    bool resembles(const KernelName& other) const {
        return callable_ == other.callable_ && signature_ == other.signature_;
    }

    /// A coarser name, for a launch with a lambda at namespace scope. g++ puts such a lambda inside
    /// the name of its variable, and clang doesn't, and a demangler reads neither reliably. So this
    /// keeps little more than the mangled words, and leaves out the given `variables`.
    KernelName outline(std::span<const std::string> variables) const;

    /// The numbers of the lambdas in the name. Each follows a `)#` in a `readable_name`.
    const std::vector<unsigned>& ordinals() const { return ordinals_; }

private:
    std::string normalize(std::string_view mangled) {
        return take_ordinals(readable_name(mangled));
    }
    std::string take_ordinals(std::string name);

    std::array<std::string, 2> mangled_;
    std::vector<unsigned> ordinals_;
    std::string callable_;
    std::string signature_;
};

}  // namespace weft::detail::ir
