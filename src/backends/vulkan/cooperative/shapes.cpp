#include "backends/vulkan/cooperative/shapes.hpp"

#include <fmt/core.h>
#include <map>
#include <set>
#include <tuple>

#include <weft/detail/half_bits.hpp>

#include "compiler/ir/matrix.hpp"
#include "compiler/targets/print_cooperative.hpp"
#include "embedded/glsl_preamble.hpp"
#include "embedded/probe_layout.hpp"

namespace weft::detail::vulkan {
namespace {

using Slot = ir::CooperativeShape::Slot;

/// Floats on which a wrong way to round shows: just past a tie and at ties, for both 16-bit floats,
/// and then a denormal `half`, one that overflows, and a negative zero.
constexpr std::array<std::uint32_t, 9> samples{0x3F808001, 0x3F808000, 0xBF818000,
                                               0x3F801001, 0x3F801000, 0xBF803000,
                                               0x36A00000, 0x7F7FFFFF, 0x80000000};

/// The report starts with how many elements a thread has of the sums, and of the first factor, and
/// with the rounded samples.
constexpr std::size_t lengths = 2;
constexpr std::size_t heading = lengths + samples.size();

Component component_of(MatrixElement element) {
    static const std::map<MatrixElement, Component> components{
        {MatrixElement::f16, Component::f16},
        {MatrixElement::bf16, Component::bf16},
        {MatrixElement::f32, Component::f32},
        {MatrixElement::i8, Component::i8},
        {MatrixElement::i32, Component::i32}};
    return components.at(element);
}

/// Given the number of each thread's each element, the slot that all threads have that element in.
/// It is empty if there is none, for this layout.
std::vector<Slot> find_slots(const std::array<ir::LaneLayout, 2>& layout, const Slot& sides,
                             unsigned threads, std::span<const std::uint32_t> numbers) {
    std::vector<Slot> slots;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        const unsigned thread = i % threads;
        const Slot position{numbers[i] / sides[1], numbers[i] % sides[1]};
        Slot slot{};
        for (unsigned axis = 0; axis < 2; ++axis) {
            const auto [run, lanes, shift] = layout.at(axis);
            const unsigned index = position.at(axis);
            if (index >= sides.at(axis) || index / run % lanes != (thread >> shift) % lanes) {
                return {};
            }
            slot.at(axis) = index / (run * lanes) * run + index % run;
        }
        if (thread == 0) {
            slots.push_back(slot);
        } else if (slot != slots.back()) {
            return {};
        }
    }
    return std::set(slots.begin(), slots.end()).size() == slots.size() ? slots
                                                                       : std::vector<Slot>{};
}

/// Every way to share sums of these sides, with the longest runs first.
std::vector<std::array<ir::LaneLayout, 2>> possible_layouts(const Slot& sides, unsigned threads) {
    std::vector<std::array<ir::LaneLayout, 2>> layouts;
    for (unsigned down = 1; down <= threads; down *= 2) {
        const unsigned across = threads / down;
        for (unsigned rows = sides[0] / down; rows > 0; rows /= 2) {
            for (unsigned columns = sides[1] / across; columns > 0; columns /= 2) {
                const auto bits = [](unsigned lanes) -> unsigned {
                    return std::countr_zero(lanes);
                };
                layouts.push_back({{{rows, down, bits(across)}, {columns, across, 0}}});
                layouts.push_back({{{rows, down, 0}, {columns, across, bits(down)}}});
            }
        }
    }
    return layouts;
}

}  // namespace

std::vector<ir::CooperativeShape> choose_shapes(std::vector<CooperativeMatrixProperties> offered,
                                                std::span<const MatrixElement> elements) {
    std::ranges::stable_sort(offered, std::greater{},
                             [](const auto& one) { return std::tuple(one.m, one.n, one.k); });
    std::vector<ir::CooperativeShape> shapes;
    for (const MatrixElement element : elements) {
        const Component factor = component_of(element);
        const Component sum = component_of(ir::sum_element(element));
        const auto is_side = [](std::uint32_t side) { return side == 8 || side == 16; };
        const auto found =
            std::ranges::find_if(offered, [&](const CooperativeMatrixProperties& one) {
                return one.a == factor && one.b == factor && one.c == sum && one.result == sum &&
                       !one.saturates && one.scope == subgroup_scope && is_side(one.m) &&
                       is_side(one.n) &&
                       (is_side(one.k) || (one.k == 32 && element == MatrixElement::i8));
            });
        if (found != offered.end()) {
            shapes.push_back({element, found->m, found->n, found->k});
        }
    }
    return shapes;
}

std::string probe_source(const ir::CooperativeShape& shape, unsigned subgroup_size) {
    const auto each = [&](unsigned elements) {
        std::string calls;
        for (unsigned i = 0; i < elements / subgroup_size; ++i) {
            calls += fmt::format(" X({})", i);
        }
        return calls;
    };
    return fmt::format(
        "{0}{1}\n#define SUMS sums_{2}\n#define FIRST first_{2}\n#define THREADS {3}\n"
        "#define COLUMNS {4}u\n#define DEPTH {5}u\n#define EACH_SUM(X){6}\n#define "
        "EACH_FIRST(X){7}\n#define SAMPLES {8}\n#define ROUNDS {9:d}\n{10}",
        embedded::glsl_preamble(), codegen::declare_cooperative_matrices({&shape, 1}, 4),
        ir::name(shape.element), subgroup_size, shape.columns, shape.depth,
        each(shape.rows * shape.columns),
        each(ir::is_short_float(shape.element) ? shape.rows * shape.depth : 0), samples.size(),
        ir::is_short_float(shape.element), embedded::probe_layout());
}

std::span<const std::byte> probe_arguments() { return std::as_bytes(std::span(samples)); }

std::size_t report_words(const ir::CooperativeShape& shape) {
    return heading + std::size_t{shape.rows} * (shape.columns + shape.depth);
}

bool read_layout(ir::CooperativeShape& shape, unsigned subgroup_size,
                 std::span<const std::uint32_t> report) {
    const Slot sides{shape.rows, shape.columns};
    const auto sums = report.subspan(heading, std::size_t{shape.rows} * shape.columns);
    const auto first = report.subspan(heading + sums.size());
    const auto rounded = [&](std::uint32_t bits) {
        const auto sample = std::bit_cast<float>(bits);
        return shape.element == MatrixElement::f16 ? float_to_half_bits(sample)
                                                   : float_to_bfloat16_bits(sample);
    };
    shape.rounds_rightly =
        ir::is_short_float(shape.element) &&
        std::ranges::equal(samples, report.subspan(lengths, samples.size()), {}, rounded);
    // With more, some threads would hold copies.
    if (std::size_t{report[0]} * subgroup_size != sums.size()) {
        return false;
    }
    for (const auto& layout : possible_layouts(sides, subgroup_size)) {
        shape.lanes = layout;
        shape.sum_slots = find_slots(layout, sides, subgroup_size, sums);
        if (!shape.sum_slots.empty()) {
            if (ir::is_short_float(shape.element) && shape.depth % shape.columns == 0 &&
                std::size_t{report[1]} * subgroup_size == first.size()) {
                shape.first_slots =
                    find_slots(layout, {shape.rows, shape.depth}, subgroup_size, first);
            }
            return true;
        }
    }
    return false;
}

}  // namespace weft::detail::vulkan
