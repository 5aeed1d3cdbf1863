#include "runtime/execution/strided_overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <numeric>

#include <weft/shape.hpp>

namespace weft::detail {
namespace {

constexpr std::size_t max_steps = 100'000;

/// A sum of terms, each of which is a stride times a number from 0 to its `last`.
class BoundedSum {
public:
    /// Returns how far the view's highest byte is from its lowest.
    std::int64_t add(const StridedBytes& view) {
        const auto size = static_cast<std::int64_t>(view.element_size);
        const std::size_t rank = view.axes.size() / 2;
        std::int64_t reach = add_term(1, size - 1);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            reach += add_term(std::abs(view.axes[rank + axis]) * size, view.axes[axis] - 1);
        }
        return reach;
    }

    bool may_equal(std::int64_t target) {
        std::ranges::sort(used(), std::greater{}, &Term::stride);
        Term rest;
        for (std::size_t i = count_; i-- > 0;) {
            terms_[i].rest_reach = rest.rest_reach + rest.stride * rest.last;
            terms_[i].divisor = std::gcd(rest.divisor, terms_[i].stride);
            rest = terms_[i];
        }
        return search(0, target);
    }

private:
    struct Term {
        std::int64_t stride = 0;
        std::int64_t last = 0;
        /// The most that the terms after it can add up to.
        std::int64_t rest_reach = 0;
        /// Of its stride and those after it.
        std::int64_t divisor = 0;
    };

    std::span<Term> used() { return {terms_.data(), count_}; }

    std::int64_t add_term(std::int64_t stride, std::int64_t last) {
        if (stride != 0 && last != 0) {
            const std::span<Term> terms = used();
            const auto same = std::ranges::find(terms, stride, &Term::stride);
            Term& term = same != terms.end() ? *same : terms_.at(count_++);
            term = {stride, term.last + last};
        }
        return stride * last;
    }

    bool search(std::size_t first, std::int64_t target) {
        if (first == count_) {
            return target == 0;
        }
        const Term& term = terms_[first];
        if (target < 0 || target % term.divisor != 0) {
            return false;
        }
        for (std::int64_t times = std::min(term.last, target / term.stride);
             times >= 0 && target - times * term.stride <= term.rest_reach; --times) {
            if (++steps_ > max_steps || search(first + 1, target - times * term.stride)) {
                return true;
            }
        }
        return false;
    }

    std::array<Term, 2 * max_rank + 1> terms_{};
    std::size_t count_ = 0;
    std::size_t steps_ = 0;
};

}  // namespace

bool may_share_bytes(const StridedBytes& first, const StridedBytes& second) {
    // Counting the second view's bytes down from its highest makes every term positive.
    BoundedSum sum;
    sum.add(first);
    const std::int64_t reach = sum.add(second);
    return sum.may_equal(static_cast<std::int64_t>(second.position - first.position) + reach);
}

}  // namespace weft::detail
