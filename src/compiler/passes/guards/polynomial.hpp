// Polynomials over a kernel's integer values. Unlike the kernel's own arithmetic, theirs is exact.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "compiler/ir/instruction.hpp"

namespace weft::detail::ir {

using Int128 = __int128_t;

/// An integer value of the kernel, read as signed or as unsigned.
struct Atom {
    Value value = no_value;
    bool is_signed = true;

    friend auto operator<=>(const Atom&, const Atom&) = default;
};

struct Interval {
    Int128 least = 0;
    Int128 most = 0;
};

/// All that an integer type can hold.
Interval range_of(Type type, bool is_signed);

/// Beyond any value of a kernel, and the result of any arithmetic that would pass it.
inline constexpr Int128 unbounded = Int128{1} << 120;

Int128 saturated_product(Int128 a, Int128 b);

/// One that would grow too large to be of use becomes invalid, as does all that is made from it.
class Polynomial {
public:
    struct Term {
        /// In ascending order, so that the unused ones come last.
        std::array<Atom, 4> atoms{};
        Int128 coefficient = 0;

        std::span<const Atom> factors() const;
        friend bool operator==(const Term&, const Term&) = default;
    };

    Polynomial(Int128 constant = 0) : constant_(constant) {}
    Polynomial(Atom atom) : terms_{{{atom}, 1}} {}

    bool is_valid() const { return valid_; }
    bool is_constant() const { return valid_ && terms_.empty(); }
    Int128 constant() const { return constant_; }
    /// All but the constant.
    const std::vector<Term>& terms() const { return terms_; }
    std::vector<Atom> atoms() const;

    /// The `factor` and `rest` of `factor * atom + rest`; nothing if it is not linear in `atom`.
    std::optional<std::pair<Polynomial, Polynomial>> split(Atom atom) const;
    /// The greatest common divisor of the terms' coefficients; 0 if there are no terms.
    Int128 content() const;
    bool is_multiple_of(Int128 divisor) const;
    /// Rounds the constant down. `divisor` must divide `content()`.
    Polynomial divided_by(Int128 divisor) const;
    /// One that is equal modulo 2^32, and whose coefficients fit 32 bits with their signs.
    Polynomial truncated() const;

    /// Bounds its value, given a function that bounds each atom's.
    Interval bounds(const auto& range_of_atom) const {
        Interval sum = valid_ ? Interval{constant_, constant_} : Interval{-unbounded, unbounded};
        for (const Term& term : terms_) {
            Interval product{term.coefficient, term.coefficient};
            for (const Atom atom : term.factors()) {
                product = multiply(product, range_of_atom(atom));
            }
            sum = add(sum, product);
        }
        return sum;
    }

    friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
    friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
    friend bool operator==(const Polynomial&, const Polynomial&) = default;

private:
    static Interval add(const Interval& a, const Interval& b);
    static Interval multiply(const Interval& a, const Interval& b);
    void normalize();

    std::vector<Term> terms_;
    Int128 constant_ = 0;
    bool valid_ = true;
};

Polynomial operator+(const Polynomial& a, const Polynomial& b);
Polynomial operator*(const Polynomial& a, const Polynomial& b);
inline Polynomial operator-(const Polynomial& a) { return a * -1; }
inline Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }

}  // namespace weft::detail::ir
