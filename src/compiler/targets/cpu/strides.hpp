// How each operation changes the stride from one lane of a gang to the next.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::codegen {

/// The most threads for which a guess is tested at once.
inline constexpr std::int64_t max_run_length = 4096;

struct LaneShape {
    enum class Kind : std::uint8_t {
        /// Each lane is `stride` above the one before it.
        exact,
        /// The same, if a test holds.
        guessed,
        varying,
    };

    Kind kind = Kind::exact;
    std::int64_t stride = 0;

    bool is_exact() const { return kind == Kind::exact; }
    bool is_guessed() const { return kind == Kind::guessed; }
    bool is_varying() const { return kind == Kind::varying; }
    bool is_uniform() const { return is_exact() && stride == 0; }

    friend bool operator==(const LaneShape&, const LaneShape&) = default;
};

inline constexpr LaneShape varying_shape{LaneShape::Kind::varying};

/// What an instruction makes of its operands' strides.
struct StrideRule {
    std::int64_t stride = 0;
    /// What must hold beyond the operands' own guesses, as C++ in which `{0}` to `{2}` are their
    /// first lanes, and `reach` is how many lanes follow that one. It is empty if nothing must.
    std::string test;
    /// Whether the test implies that the result is true.
    bool proves = false;
};

class StrideRules {
public:
    /// `shapes` has one for each instruction, and may change between calls.
    StrideRules(const ir::Kernel& kernel, unsigned lanes, const std::vector<LaneShape>& shapes);

    /// For a pure instruction with no varying operand. Nothing if its result has no likely stride.
    std::optional<StrideRule> apply(ir::Value value) const;

private:
    class Operands;

    const ir::Kernel& kernel_;
    unsigned lanes_;
    const std::vector<LaneShape>& shapes_;
    /// These hold in idle lanes too.
    std::vector<std::uint64_t> bounds_;
    std::vector<unsigned> trailing_zeros_;
    /// The comparisons that a thread must pass, or else fault.
    std::vector<bool> is_guard_;
};

}  // namespace weft::detail::codegen
