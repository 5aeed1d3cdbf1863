#include "backends/vulkan/spirv/reflection.hpp"

#include <algorithm>

#include <spirv/unified1/spirv.hpp>

#include "support/errors.hpp"

namespace weft::detail::vulkan {
namespace {

/// Older headers lack it.
constexpr std::uint32_t capability_cooperative_matrix = 6022;

using Words = std::span<const std::uint32_t>;
using Kind = KernelSignature::ParameterInfo::Kind;

struct SpirvInstruction {
    spv::Op op = spv::OpNop;
    Words operands;
};

class SpirvReader {
public:
    explicit SpirvReader(Words words) {
        constexpr std::size_t header_words = 5;
        for (words = words.subspan(header_words); !words.empty();) {
            const std::size_t count = words[0] >> spv::WordCountShift;
            note({static_cast<spv::Op>(words[0] & spv::OpCodeMask), words.subspan(1, count - 1)});
            words = words.subspan(count);
        }
    }

    Reflection reflect() const {
        Reflection reflection{.uses_subgroups = uses_subgroups_};
        for (const Words entry : entries_) {
            const std::string name = reinterpret_cast<const char*>(&entry[2]);
            // Since SPIR-V 1.4 an entry point lists all that it uses; before, only its inputs.
            const Words listed = entry.subspan(2 + name.size() / 4 + 1);
            EntryPoint& point = reflection.entry_points[name];
            read_tile(entry[1], point);
            const bool lists_all = std::ranges::any_of(
                resources_, [&](std::uint32_t id) { return std::ranges::count(listed, id) != 0; });
            for (const std::uint32_t id : resources_) {
                if (entries_.size() == 1 || !lists_all || std::ranges::count(listed, id) != 0) {
                    read_resource(id, point);
                }
            }
            std::ranges::sort(point.bindings);
            point.bindings.erase(std::ranges::unique(point.bindings).begin(), point.bindings.end());
        }
        return reflection;
    }

private:
    void note(const SpirvInstruction& instruction) {
        const Words operands = instruction.operands;
        switch (instruction.op) {
        case spv::OpCapability:
            uses_subgroups_ |= operands[0] == spv::CapabilityGroupNonUniform ||
                               operands[0] == capability_cooperative_matrix;
            break;
        case spv::OpEntryPoint:
            if (operands[0] == spv::ExecutionModelGLCompute) {
                entries_.push_back(operands);
            }
            break;
        case spv::OpExecutionMode:
            if (operands[1] == spv::ExecutionModeLocalSize) {
                tiles_[operands[0]] = {operands[2], operands[3], operands[4]};
            }
            break;
        case spv::OpDecorate:
            decorations_[{operands[0], operands[1]}] = operands.size() > 2 ? operands[2] : 0;
            if (operands[1] == spv::DecorationBuiltIn && operands[2] == spv::BuiltInWorkgroupSize) {
                tile_constant_ = operands[0];
            }
            break;
        case spv::OpMemberDecorate:
            if (operands[2] == spv::DecorationOffset) {
                offsets_[{operands[0], operands[1]}] = operands[3];
            }
            break;
        case spv::OpVariable:
            if (is_resource(operands[2])) {
                resources_.push_back(operands[1]);
            }
            [[fallthrough]];
        case spv::OpConstant:
        case spv::OpSpecConstant:
        case spv::OpConstantComposite:
        case spv::OpSpecConstantComposite: definitions_[operands[1]] = instruction; break;
        default:
            if (instruction.op >= spv::OpTypeVoid && instruction.op <= spv::OpTypePointer) {
                definitions_[operands[0]] = instruction;
            }
        }
    }

    static bool is_resource(std::uint32_t storage) {
        return storage == spv::StorageClassStorageBuffer || storage == spv::StorageClassUniform ||
               storage == spv::StorageClassWorkgroup ||
               storage == spv::StorageClassUniformConstant ||
               storage == spv::StorageClassPushConstant;
    }

    const SpirvInstruction& definition(std::uint32_t id) const {
        const auto found = definitions_.find(id);
        if (found == definitions_.end()) {
            fail<CompileError>(
                "the shader's tile or interface is computed in a way Weft can't read");
        }
        return found->second;
    }

    std::optional<std::uint32_t> decoration(std::uint32_t id, spv::Decoration which) const {
        const auto found = decorations_.find({id, which});
        return found == decorations_.end() ? std::nullopt : std::optional(found->second);
    }

    void read_tile(std::uint32_t function, EntryPoint& point) const {
        if (const auto tile = tiles_.find(function); tile != tiles_.end()) {
            point.tile = tile->second;
        }
        for (std::size_t axis = 0; tile_constant_ && axis < 3; ++axis) {
            const std::uint32_t side = definition(*tile_constant_).operands[2 + axis];
            point.tile[axis] = definition(side).operands[2];
            point.tile_constants[axis] = decoration(side, spv::DecorationSpecId);
        }
    }

    /// 0 for an aggregate.
    std::uint32_t size_of(const SpirvInstruction& type) const {
        switch (type.op) {
        case spv::OpTypeInt:
        case spv::OpTypeFloat: return type.operands[1] / 8;
        case spv::OpTypeVector: return size_of(definition(type.operands[1])) * type.operands[2];
        case spv::OpTypePointer: return sizeof(std::uint64_t);
        default: return 0;
        }
    }

    static NumberKind number_kind(const SpirvInstruction& type) {
        if (type.op == spv::OpTypeInt) {
            return type.operands[2] != 0 ? NumberKind::signed_integer
                                         : NumberKind::unsigned_integer;
        }
        return type.op == spv::OpTypeFloat && type.operands[1] > 16 ? NumberKind::real
                                                                    : NumberKind::other;
    }

    /// Without padding. An array whose length may be specialised counts as empty.
    std::uint64_t least_bytes(const SpirvInstruction& type) const {
        constexpr std::uint64_t most = UINT32_MAX;
        std::uint64_t bytes = 0;
        if (type.op == spv::OpTypeStruct) {
            for (const std::uint32_t member : type.operands.subspan(1)) {
                bytes += least_bytes(definition(member));
            }
        } else if (type.op == spv::OpTypeMatrix) {
            bytes = least_bytes(definition(type.operands[1])) * type.operands[2];
        } else if (type.op != spv::OpTypeArray) {
            bytes = size_of(type);
        } else if (const auto length = definitions_.find(type.operands[2]);
                   length != definitions_.end() && length->second.op == spv::OpConstant) {
            bytes = least_bytes(definition(type.operands[1])) * length->second.operands[2];
        }
        return std::min(bytes, most);
    }

    void read_resource(std::uint32_t id, EntryPoint& point) const {
        const Words variable = definition(id).operands;
        const std::uint32_t block = definition(variable[0]).operands[2];
        if (variable[2] == spv::StorageClassWorkgroup) {
            point.shared_bytes += least_bytes(definition(block));
            return;
        }
        if (variable[2] == spv::StorageClassPushConstant) {
            const Words members = definition(block).operands.subspan(1);
            for (std::uint32_t i = 0; i < members.size(); ++i) {
                const SpirvInstruction& type = definition(members[i]);
                point.push_constants.push_back(
                    {type.op == spv::OpTypePointer ? Kind::buffer : Kind::bytes, number_kind(type),
                     offsets_.at({block, i}), size_of(type)});
            }
            return;
        }
        const bool storage = variable[2] == spv::StorageClassStorageBuffer ||
                             decoration(block, spv::DecorationBufferBlock);
        if (!storage || definition(block).op != spv::OpTypeStruct ||
            decoration(id, spv::DecorationDescriptorSet) != 0U) {
            fail<CompileError>(
                "the shader's resources must be single storage buffers in set 0, and push "
                "constants");
        }
        point.bindings.push_back(decoration(id, spv::DecorationBinding).value_or(0));
    }

    using Pair = std::pair<std::uint32_t, std::uint32_t>;

    bool uses_subgroups_ = false;
    std::vector<Words> entries_;
    std::vector<std::uint32_t> resources_;
    std::optional<std::uint32_t> tile_constant_;
    std::map<std::uint32_t, Extents> tiles_;
    std::map<std::uint32_t, SpirvInstruction> definitions_;
    std::map<Pair, std::uint32_t> decorations_;
    std::map<Pair, std::uint32_t> offsets_;
};

}  // namespace

Reflection reflect(std::span<const std::uint32_t> words) { return SpirvReader(words).reflect(); }

}  // namespace weft::detail::vulkan
