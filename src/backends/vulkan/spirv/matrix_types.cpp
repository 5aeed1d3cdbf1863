#include "backends/vulkan/spirv/matrix_types.hpp"

#include <spirv/unified1/spirv.hpp>

#include <array>
#include <map>
#include <span>

namespace weft::detail::vulkan {
namespace {

using WordList = std::vector<std::uint32_t>;

constexpr std::size_t header_words = 5;
/// The header's word that is above every ID.
constexpr std::size_t bound = 3;
constexpr std::uint32_t op_type_cooperative_matrix = 4456;
constexpr std::uint32_t op_cooperative_matrix_length = 4460;

/// The opcode and the operands that declare a `MatrixElement`.
WordList scalar_type(std::uint32_t element) {
    const std::array<WordList, 6> types{{{spv::OpTypeFloat, 16},
                                         {spv::OpTypeFloat, 16, 0},
                                         {spv::OpTypeFloat, 32},
                                         {spv::OpTypeFloat, 64},
                                         {spv::OpTypeInt, 8, 1},
                                         {spv::OpTypeInt, 32, 1}}};
    return types.at(element);
}

}  // namespace

void link_matrix_types(WordList& words) {
    std::vector<std::span<std::uint32_t>> instructions;
    for (std::size_t at = header_words; at < words.size(); at += instructions.back().size()) {
        instructions.push_back(std::span(words).subspan(at, words[at] >> spv::WordCountShift));
    }
    const auto opcode = [](std::span<const std::uint32_t> in) { return in[0] & spv::OpCodeMask; };
    const auto is_scalar = [&](std::span<const std::uint32_t> in) {
        return opcode(in) == spv::OpTypeFloat || opcode(in) == spv::OpTypeInt;
    };

    // Scalar types depend on nothing, so all can be declared where the first one is.
    std::map<WordList, std::uint32_t> scalars;
    for (const auto in : instructions) {
        if (is_scalar(in)) {
            WordList type(in.begin() + 1, in.end());
            type[0] = opcode(in);
            scalars.emplace(type, in[1]);
        }
    }
    std::map<std::uint32_t, std::uint32_t> type_of_value;
    for (const auto in : instructions) {
        if (opcode(in) == op_type_cooperative_matrix) {
            const auto [type, is_new] = scalars.emplace(scalar_type(in[2]), words[bound]);
            words[bound] += is_new ? 1 : 0;
            in[2] = type->second;
        } else if (opcode(in) == spv::OpLoad) {
            type_of_value[in[2]] = in[1];
        } else if (opcode(in) == op_cooperative_matrix_length) {
            in[3] = type_of_value.at(in[3]);
        }
    }

    WordList linked(words.begin(), words.begin() + header_words);
    for (const auto in : instructions) {
        if (!is_scalar(in)) {
            linked.insert(linked.end(), in.begin(), in.end());
            continue;
        }
        for (const auto& [type, id] : scalars) {
            linked.push_back(static_cast<std::uint32_t>(type.size() + 1) << spv::WordCountShift |
                             type[0]);
            linked.push_back(id);
            linked.insert(linked.end(), type.begin() + 1, type.end());
        }
        scalars.clear();
    }
    words = std::move(linked);
}

}  // namespace weft::detail::vulkan
