#include "compiler/targets/cpu/gang_values.hpp"

#include <fmt/core.h>

#include "compiler/targets/cpu/spelling.hpp"

namespace weft::detail::codegen {
namespace {

/// A longer expression gets a name, so that repeating it can't make the text grow out of hand.
constexpr std::size_t max_repeated_length = 400;

template <class Form>
std::array<std::string, 3> operand_forms(const ir::Instruction& in, const Form& form) {
    std::array<std::string, 3> forms;
    for (std::size_t i = 0; const ir::Value operand : in.inputs()) {
        forms.at(i++) = form(operand);
    }
    return forms;
}

std::string fill_in(const std::string& pattern, const std::array<std::string, 3>& operands) {
    return fmt::format(fmt::runtime(pattern), operands[0], operands[1], operands[2]);
}

}  // namespace

GangValues::GangValues(const ir::Kernel& kernel, const GangShapes& shapes, Listing& listing,
                       RoutineSet* routines)
    : kernel_(kernel),
      shapes_(shapes),
      listing_(listing),
      routines_(routines),
      forms_(kernel.code.size()) {
    // g++ vectorises a loop over an `int` only if the counter itself is signed.
    for (const ir::Instruction& in : kernel.code) {
        const ir::Instruction* step = in.op == ir::Op::set ? &kernel.code[in.operands[0]] : nullptr;
        if (step != nullptr && step->op == ir::Op::add && step->mode == ir::no_signed_wrap) {
            listing.declare_variable(fmt::format("i{}", bits_of(step->type)),
                                     fmt::format("var{}", in.immediate));
        }
    }
    for (std::size_t i = 0; const ir::Type type : kernel.variables) {
        listing.declare_variable(type_name(type, false), fmt::format("var{}", i));
        listing.declare_variable("bool", fmt::format("guess{}", i));
        listing.declare_variable(type_name(type, true), fmt::format("vars{}", i++));
    }
}

std::string GangValues::vector(ir::Value value) const {
    if (!forms_[value].vector.empty()) {
        return forms_[value].vector;
    }
    const std::int64_t stride = shape(value).stride;
    return stride == 0 ? fmt::format("splat({})", first_lane(value))
                       : fmt::format("ramp({}, {})", first_lane(value),
                                     spell_constant(kernel_.code[value].type, stride));
}

std::string GangValues::one_lane(ir::Value value) const {
    return shape(value).is_uniform() ? first_lane(value)
                                     : fmt::format("lane_of({}, lane)", vector(value));
}

/// `v` names a first lane, `g` the flag of a guess, and `w` a vector.
std::string GangValues::assign(char prefix, ir::Value value, const std::string& expression) {
    const ir::Type type = prefix == 'g' ? ir::Type::boolean : kernel_.code[value].type;
    std::string name = prefix + std::to_string(value);
    listing_.assign(type_name(type, prefix == 'w'), name, expression);
    return name;
}

void GangValues::alias(ir::Value value, std::string expression) {
    (shape(value).is_varying() ? forms_[value].vector : forms_[value].first_lane) =
        std::move(expression);
}

void GangValues::define(ir::Value value, const std::string& expression) {
    alias(value, assign(shape(value).is_varying() ? 'w' : 'v', value, expression));
}

std::string GangValues::spell_on(ir::Value value, bool is_vector,
                                 const std::array<std::string, 3>& operands, LaneMask mask) {
    const ir::Instruction& in = kernel_.code[value];
    if (const std::string routine = routine_for(in); !routine.empty() && routines_ != nullptr) {
        routines_->emplace(routine, is_vector);
        return is_vector
                   ? fmt::format("{}({}, {}, {})", routine, operands[0], mask.vector(), mask.bits())
                   : fmt::format("{}({})", routine, operands[0]);
    }
    const bool has_vector_count =
        is_vector && is_shift(in.op) && !shape(in.operands[1]).is_uniform();
    return fill_in(spell(kernel_, in, is_vector, has_vector_count), operands);
}

void GangValues::compute(ir::Value value, LaneMask mask) {
    const ir::Instruction& in = kernel_.code[value];
    if (!shape(value).is_varying()) {
        const StrideRule& rule = shapes_.rules[value];
        const auto firsts = operand_forms(in, [&](ir::Value v) { return first_lane(v); });
        // The first lane may be idle, and then what it computes may overflow.
        ir::Instruction wrapping = in;
        wrapping.mode = 0;
        const bool may_be_idle = !shape(value).is_uniform() && routine_for(in).empty();
        define(value, may_be_idle ? fill_in(spell(kernel_, wrapping, false, false), firsts)
                                  : spell_on(value, false, firsts, mask));
        if (shape(value).is_exact()) {
            return;
        }
        std::string test = fill_in(rule.test, firsts);
        for (const ir::Value operand : in.inputs()) {
            test += (test.empty() || flag(operand).empty() ? "" : " & ") + flag(operand);
        }
        const bool is_a_name = test.find_first_of(" (!") == std::string::npos;
        forms_[value].flag = is_a_name ? test : assign('g', value, test);
        if (rule.proves) {
            forms_[value].first_lane = "true";
        }
    }
    compute_vector(value, mask);
}

void GangValues::compute_vector(ir::Value value, LaneMask mask) {
    const ir::Instruction& in = kernel_.code[value];
    const bool is_routine = routines_ != nullptr && !routine_for(in).empty();
    if (!is_routine && !has_vector_form(kernel_, in)) {
        const auto lanes = operand_forms(in, [&](ir::Value v) { return one_lane(v); });
        for_each_lane(value, spell_on(value, false, lanes, mask), mask);
        return;
    }
    auto vectors = operand_forms(in, [&](ir::Value v) { return vector(v); });
    if (is_shift(in.op) && shape(in.operands[1]).is_uniform()) {
        vectors[1] = first_lane(in.operands[1]);
    }
    const std::string expression = spell_on(value, true, vectors, mask);
    const bool is_deferred =
        shape(value).is_guessed() && !is_routine && expression.size() <= max_repeated_length;
    forms_[value].vector = is_deferred ? "(" + expression + ")" : assign('w', value, expression);
}

void GangValues::for_each_lane(ir::Value value, const std::string& expression, LaneMask mask) {
    const ir::Instruction& in = kernel_.code[value];
    std::string all =
        fmt::format("WEFT_EACH_LANE({}, {}, {})", name(in.type), mask.bits(), expression);
    if (shape(value).is_guessed()) {
        all = fmt::format("WEFT_LIKELY({}) ? {} : {}", flag(value), vector(value), all);
    }
    forms_[value].vector = assign('w', value, all);
    if (is_atomic(in.op)) {
        listing_.add(fmt::format("static_cast<void>({});", forms_[value].vector));
    }
}

void GangValues::get(ir::Value value) {
    const std::uint64_t variable = kernel_.code[value].immediate;
    if (!shape(value).is_varying()) {
        forms_[value].first_lane = assign('v', value, fmt::format("var{}", variable));
    }
    if (shape(value).is_guessed()) {
        forms_[value].flag = assign('g', value, fmt::format("guess{}", variable));
    }
    if (!shape(value).is_exact()) {
        forms_[value].vector = assign('w', value, fmt::format("vars{}", variable));
    }
}

void GangValues::set(ir::Value value, LaneMask mask) {
    const ir::Instruction& in = kernel_.code[value];
    const ir::Type type = kernel_.variables[in.immediate];
    const LaneShape target = shapes_.variables[in.immediate];
    const ir::Value source = in.operands[0];
    const auto named = [&](const char* prefix) { return prefix + std::to_string(in.immediate); };
    if (!target.is_varying()) {
        listing_.assign(type_name(type, false), named("var"), first_lane(source));
    }
    if (target.is_guessed()) {
        listing_.assign("bool", named("guess"), flag(source).empty() ? "true" : flag(source));
    }
    if (!target.is_exact()) {
        listing_.assign(type_name(type, true), named("vars"),
                        shapes_.masked[value] ? fmt::format("select({}, {}, {})", mask.vector(),
                                                            vector(source), named("vars"))
                                              : vector(source));
    }
}

}  // namespace weft::detail::codegen
