// The names by which the host compiler's launches are paired with weftc's kernels.
#pragma once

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
    /// From the mangled types of pointers to the callable and to its signature.
    KernelName(std::string_view callable_type, std::string_view signature_type)
        : callable_(normalize(callable_type)), signature_(normalize(signature_type)) {}

    /// Whether the two are the same but for the numbers of their lambdas.
    bool resembles(const KernelName& other) const {
        return callable_ == other.callable_ && signature_ == other.signature_;
    }

    /// Whether this is g++'s name for the lambda that initialises `variable`, launched as `other`
    /// is.
    bool is_lambda_of(std::string_view variable, const KernelName& other) const;

    /// The numbers of the lambdas in the name. Each follows a `)#` in a `readable_name`.
    const std::vector<unsigned>& ordinals() const { return ordinals_; }

private:
    std::string normalize(std::string_view mangled);

    std::vector<unsigned> ordinals_;
    std::string callable_;
    std::string signature_;
};

}  // namespace weft::detail::ir
