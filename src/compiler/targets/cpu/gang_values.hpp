// Prints a gang's values. One with a stride is computed for the first lane, and a guessed one has a
// flag beside it, which says whether the guess holds. Its vector is an expression that is printed
// where it is needed, which is mostly on the rare path where a guess has failed.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/targets/cpu/listing.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace weft::detail::codegen {

/// The lanes that run a block. `m1` names them as a vector, and `b1` as bits.
struct LaneMask {
    std::size_t number = 0;

    std::string vector() const { return "m" + std::to_string(number); }
    std::string bits() const { return "b" + std::to_string(number); }
    friend bool operator==(LaneMask, LaneMask) = default;
};

/// A routine of the maths library, and whether it is wanted for vectors.
using RoutineSet = std::set<std::pair<std::string, bool>>;

class GangValues {
public:
    /// The routines that the code calls are added to `routines`. If that is null, the kernel is
    /// itself one, and calls the C library.
    GangValues(const ir::Kernel& kernel, const GangShapes& shapes, Listing& listing,
               RoutineSet* routines);

    LaneShape shape(ir::Value value) const { return shapes_.values[value]; }

    // Each gives an expression that needs no parentheses.
    const std::string& first_lane(ir::Value value) const { return forms_[value].first_lane; }
    /// Empty unless the value is guessed.
    const std::string& flag(ir::Value value) const { return forms_[value].flag; }
    std::string vector(ir::Value value) const;
    /// Inside `for_each_lane`.
    std::string one_lane(ir::Value value) const;

    /// Lets a value be an expression that is cheap, and has the same value wherever it stands.
    void alias(ir::Value value, std::string expression);
    /// `expression` is a vector if the value is varying, and is otherwise its first lane.
    void define(ir::Value value, const std::string& expression);
    /// Prints a pure instruction that has operands.
    void compute(ir::Value value, LaneMask mask);
    /// Computes a value's vector a lane at a time, by an expression made from `one_lane`.
    void for_each_lane(ir::Value value, const std::string& expression, LaneMask mask);

    void get(ir::Value value);
    void set(ir::Value value, LaneMask mask);

private:
    struct Forms {
        std::string first_lane;
        std::string flag;
        /// Empty where it follows from the first lane and the stride.
        std::string vector;
    };

    std::string assign(char prefix, ir::Value value, const std::string& expression);
    std::string spell_on(ir::Value value, bool is_vector,
                         const std::array<std::string, 3>& operands, LaneMask mask);
    void compute_vector(ir::Value value, LaneMask mask);

    const ir::Kernel& kernel_;
    const GangShapes& shapes_;
    Listing& listing_;
    RoutineSet* routines_;
    std::vector<Forms> forms_;
};

}  // namespace weft::detail::codegen
