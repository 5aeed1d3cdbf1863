#include "compiler/passes/guards/polynomial.hpp"

#include <algorithm>
#include <bit>

namespace weft::detail::ir {
namespace {

constexpr std::size_t max_terms = 16;

Int128 magnitude(Int128 number) { return number < 0 ? -number : number; }

int width_of(Int128 number) {
    const auto high = static_cast<std::uint64_t>(magnitude(number) >> 64);
    const auto low = static_cast<std::uint64_t>(magnitude(number));
    return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(low);
}

}  // namespace

Interval range_of(Type type, bool is_signed) {
    const Int128 count = Int128{1} << bits_of(type);
    return is_signed ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Int128 saturated_product(Int128 a, Int128 b) {
    if (a != 0 && b != 0 && width_of(a) + width_of(b) > 120) {
        return (a < 0) == (b < 0) ? unbounded : -unbounded;
    }
    return a * b;
}

std::span<const Atom> Polynomial::Term::factors() const {
    std::size_t degree = 0;
    while (degree < atoms.size() && atoms[degree].value != no_value) {
        ++degree;
    }
    return {atoms.data(), degree};
}

// A saturated number has lost its magnitude, so both ends of an interval that has one give way.
Interval Polynomial::add(const Interval& a, const Interval& b) {
    const auto is_lost = [](Int128 x, Int128 y) {
        return magnitude(x) >= unbounded || magnitude(y) >= unbounded;
    };
    return {is_lost(a.least, b.least) ? -unbounded : a.least + b.least,
            is_lost(a.most, b.most) ? unbounded : a.most + b.most};
}

Interval Polynomial::multiply(const Interval& a, const Interval& b) {
    const auto [least, most] =
        std::minmax({saturated_product(a.least, b.least), saturated_product(a.least, b.most),
                     saturated_product(a.most, b.least), saturated_product(a.most, b.most)});
    return {least, most};
}

void Polynomial::normalize() {
    std::ranges::sort(terms_, {}, &Term::atoms);
    for (std::size_t i = 1; i < terms_.size(); ++i) {
        if (terms_[i].atoms == terms_[i - 1].atoms) {
            valid_ &= magnitude(terms_[i].coefficient) < unbounded &&
                      magnitude(terms_[i - 1].coefficient) < unbounded;
            terms_[i].coefficient += valid_ ? std::exchange(terms_[i - 1].coefficient, 0) : 0;
        }
    }
    std::erase_if(terms_, [](const Term& term) { return term.coefficient == 0; });
    const auto is_huge = [](Int128 number) { return magnitude(number) >= unbounded; };
    if (!valid_ || terms_.size() > max_terms || is_huge(constant_) ||
        std::ranges::any_of(terms_, is_huge, &Term::coefficient)) {
        *this = {};
        valid_ = false;
    }
}

std::vector<Atom> Polynomial::atoms() const {
    std::vector<Atom> all;
    for (const Term& term : terms_) {
        for (const Atom atom : term.factors()) {
            if (std::ranges::find(all, atom) == all.end()) {
                all.push_back(atom);
            }
        }
    }
    return all;
}

std::optional<std::pair<Polynomial, Polynomial>> Polynomial::split(Atom atom) const {
    Polynomial factor;
    Polynomial rest(constant_);
    for (Term term : terms_) {
        const auto power = std::ranges::count(term.atoms, atom);
        if (power > 1) {
            return std::nullopt;
        }
        if (power == 0) {
            rest.terms_.push_back(term);
        } else if (term.factors().size() == 1) {
            factor.constant_ = term.coefficient;
        } else {
            std::ranges::replace(term.atoms, atom, Atom{});
            std::ranges::sort(term.atoms);
            factor.terms_.push_back(term);
        }
    }
    factor.normalize();
    return valid_ ? std::optional(std::pair(factor, rest)) : std::nullopt;
}

Int128 Polynomial::content() const {
    Int128 divisor = 0;
    for (const Term& term : terms_) {
        for (Int128 other = magnitude(term.coefficient); other != 0;) {
            other = std::exchange(divisor, other) % other;
        }
    }
    return divisor;
}

bool Polynomial::is_multiple_of(Int128 divisor) const {
    return valid_ && content() % divisor == 0 && constant_ % divisor == 0;
}

Polynomial Polynomial::divided_by(Int128 divisor) const {
    Polynomial quotient = *this;
    for (Term& term : quotient.terms_) {
        term.coefficient /= divisor;
    }
    quotient.constant_ = constant_ / divisor - (constant_ % divisor < 0 ? 1 : 0);
    return quotient;
}

Polynomial Polynomial::truncated() const {
    Polynomial low = *this;
    for (Term& term : low.terms_) {
        term.coefficient = as_signed(static_cast<std::uint64_t>(term.coefficient), Type::u32);
    }
    low.constant_ = as_signed(static_cast<std::uint64_t>(constant_), Type::u32);
    low.normalize();
    return low;
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
    Polynomial sum = a;
    sum.terms_.insert(sum.terms_.end(), b.terms_.begin(), b.terms_.end());
    sum.constant_ += b.constant_;
    sum.valid_ &= b.valid_;
    sum.normalize();
    return sum;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product(saturated_product(a.constant_, b.constant_));
    product.valid_ = a.valid_ && b.valid_;
    for (const Polynomial::Term& y : b.terms_) {
        product.terms_.push_back({y.atoms, saturated_product(a.constant_, y.coefficient)});
    }
    for (const Polynomial::Term& x : a.terms_) {
        product.terms_.push_back({x.atoms, saturated_product(x.coefficient, b.constant_)});
        for (const Polynomial::Term& y : b.terms_) {
            Polynomial::Term both{.coefficient = saturated_product(x.coefficient, y.coefficient)};
            if (x.factors().size() + y.factors().size() > both.atoms.size()) {
                product.valid_ = false;
                break;
            }
            std::ranges::merge(x.factors(), y.factors(), both.atoms.begin());
            product.terms_.push_back(both);
        }
    }
    product.normalize();
    return product;
}

}  // namespace weft::detail::ir
