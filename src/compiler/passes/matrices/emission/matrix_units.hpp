// Products on matrix units: NVIDIA's tensor cores, and Vulkan's cooperative matrices.
#pragma once

#include "compiler/passes/matrices/emission/fragments.hpp"

namespace weft::detail::ir {

/// A product whose factors lie where the units can take them.
struct UnitProduct {
    /// Moves the factors that can't stay in slots to tile memory. `kept_at` is what
    /// `keep_first_factor` gave for the first, if that was called.
    UnitProduct(FragmentBuilder& f, const Fragment& result, std::array<Factor, 2> factors,
                std::optional<unsigned> kept_at);

    Fragment sums;
    Factor a;
    StagedFactor b;
    unsigned depth;
    std::optional<unsigned> kept;
};

/// Writes as many of a fragment's columns as `to` has, from `first` on.
void write_factor(const FragmentBuilder& f, const Fragment& from, const StagedFactor& to,
                  unsigned first);

/// Each adds `a * b` to the sums.
void multiply_by_mma(const FragmentBuilder& f, const UnitProduct& product);
void multiply_cooperatively(const FragmentBuilder& f, const UnitProduct& product);

/// A product's own first factors take the registers below this one.
inline constexpr unsigned first_kept_register = 32;

/// Moves a first factor to registers of cooperative matrices from `next` on, where many products
/// can read it. Returns the first, and moves `next` past them.
unsigned keep_first_factor(FragmentBuilder& f, const Fragment& factor, unsigned& next);

/// This only starts the product. If it `overwrites`, it doesn't read the sums.
void start_wgmma(const FragmentBuilder& f, const UnitProduct& product, bool overwrites);

/// Waits until only the last `pending` of those products still run. `ended` are the others' sums.
void wait_for_wgmma(const FragmentBuilder& f, unsigned pending, std::span<const Fragment> ended);

/// Keeps the compiler from moving the threads' own work on the sums past this point.
void pin_sums(const FragmentBuilder& f, const Fragment& sums);

}  // namespace weft::detail::ir
