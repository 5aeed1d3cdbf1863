// Lowers the calling convention. Buffers' addresses and lengths, values and the space's extents
// become fields of one argument block. If that is more than a dispatch can carry, the words that
// the kernel never reads are left out, and failing that some fields are spilled to a buffer.

#include <map>
#include <set>
#include <utility>

#include <weft/detail/arithmetic.hpp>

#include "compiler/passes/common/fields.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

using Content = ArgumentField::Content;
using Origin = ProgramBuffer::Origin;

constexpr std::uint32_t word_bytes = 8;

/// The field that an instruction reads, if any.
std::optional<std::pair<Content, std::uint32_t>> field_read_by(const Kernel& kernel,
                                                               const Instruction& in) {
    if (in.op == Op::count) {
        return {{Content::count, kernel.roots[in.root].index}};
    }
    if (in.op == Op::load && kernel.is_bound(in.root, Binding::value)) {
        return {{Content::value, kernel.roots[in.root].index}};
    }
    if (in.op != Op::builtin) {
        return std::nullopt;
    }
    const auto axis = static_cast<std::uint32_t>(in.immediate);
    switch (in.mode_as<Builtin>()) {
    case Builtin::extent: return {{Content::extent, axis}};
    case Builtin::first_tile: return {{Content::first_tile, axis}};
    case Builtin::print_tag: return {{Content::print_tag, 0}};
    default: return std::nullopt;
    }
}

class ArgumentLayout {
public:
    ArgumentLayout(DeviceProgram& program, const Target& target)
        : program_(&program), target_(&target) {}

    void run() {
        Kernel& kernel = program_->kernel;
        const std::vector<Instruction> code = std::exchange(kernel.code, {});
        for (const Instruction& in : code) {
            collect(in, code);
        }
        const auto block = static_cast<std::uint32_t>(kernel.roots.size());
        kernel.roots.push_back({.kind = RootKind::block, .alignment = address_bytes});
        // A spill costs an upload at each launch, so unread words are left out first.
        if (!place_fields(false, false) && !place_fields(true, false)) {
            add_buffer(*program_, {.source = Origin::spill});
            place_fields(false, true);
        }
        kernel.roots[block].size = program_->direct_bytes - parameter_bytes(BufferPassing::pointer);

        Builder builder(kernel);
        replay(builder, code, [&](Builder& b, Instruction in, Value) {
            if (const auto wanted = field_read_by(kernel, in)) {
                const std::uint64_t byte =
                    in.op == Op::load ? b.constant_of(in.operands[0]).value_or(0) : 0;
                return read_field(b, *program_, *target_, find_field(*program_, *wanted, byte), in);
            }
            // Only the low half of a truncated field is loaded. A driver would turn the truncation
            // into a mask of the whole field, and then multiply in 64 bits.
            if (const Instruction field = in.op == Op::trunc ? b.at(in.operands[0]) : Instruction{};
                field.op == Op::load && field.root == block) {
                return b.load(Type::u32, 4, address_of(field));
            }
            if (const auto moved = moved_.find(in.root); has_root(in.op) && moved != moved_.end()) {
                in.root = moved->second.root;
                if (is_access(in.op)) {
                    in.operands[0] = b.op_with(Op::add, in.operands[0], moved->second.offset);
                }
            }
            return b.emit(in);
        });
    }

private:
    struct Relocation {
        std::uint32_t root;
        std::uint64_t offset;
    };

    const std::vector<ProgramBuffer>& buffers() const { return program_->buffers; }

    /// The size of the buffers' own parameters if they are passed in that way, and otherwise 0.
    std::size_t parameter_bytes(BufferPassing passing) const {
        return target_->language.buffers == passing ? address_bytes * buffers().size() : 0;
    }

    void collect(const Instruction& in, const std::vector<Instruction>& code) {
        const Kernel& kernel = program_->kernel;
        if (const auto field = field_read_by(kernel, in)) {
            wanted_.insert(*field);
            if (in.op == Op::load) {
                note_read(field->second, code[in.operands[0]], in.bytes);
            }
        } else if (has_root(in.op) && !moved_.contains(in.root)) {
            const Root root = kernel.roots[in.root];
            if (root.kind == RootKind::argument) {
                const ProgramBuffer buffer{.argument = root.index,
                                           .written = kernel.parameters[root.index].written};
                moved_[in.root] = {add_buffer(*program_, buffer, root.alignment), 0};
            } else if (root.kind == RootKind::table) {
                moved_[in.root] = add_table(root.data);
            }
        }
    }

    void note_read(std::uint32_t argument, const Instruction& offset, unsigned bytes) {
        const std::uint64_t size = program_->kernel.parameters[argument].size;
        std::vector<bool>& words = words_read_[argument];
        words.resize(divide_up(size, word_bytes));
        if (offset.op == Op::constant && bytes <= size && offset.immediate <= size - bytes) {
            words[offset.immediate / word_bytes] = true;
            words[(offset.immediate + bytes - 1) / word_bytes] = true;
            return;
        }
        words.assign(words.size(), true);
        if (offset.op != Op::constant && !target_->language.addressable_block) {
            indexed_.insert(argument);
        }
    }

    /// A field for each run of words that the kernel reads.
    void add_parts(std::vector<ArgumentField>& fields, const ArgumentField& whole) const {
        const std::vector<bool>& words = words_read_.at(whole.index);
        for (std::uint32_t word = 0; word < words.size(); ++word) {
            if (words[word] && (word == 0 || !words[word - 1])) {
                fields.emplace_back(whole).start = word * word_bytes;
            }
            if (words[word]) {
                fields.back().size =
                    std::min((word + 1) * word_bytes, whole.size) - fields.back().start;
            }
        }
    }

    Relocation add_table(const std::string& data) {
        if (!tables_) {
            tables_ = add_buffer(*program_, {.source = Origin::tables});
        }
        std::string& tables = program_->tables;
        const Relocation moved{*tables_, tables.size()};
        tables += data;
        tables.resize(round_up(std::max<std::size_t>(tables.size(), 1), wide_bytes));
        return moved;
    }

    /// The fields that can't be spilled come first: pointer parameters, the spill buffer's address
    /// and the first tile. The other addresses follow, and then the rest from the smallest up.
    std::vector<ArgumentField> ordered_fields(bool in_parts) const {
        std::vector<ArgumentField> fields;
        fields.reserve(buffers().size() + wanted_.size());
        for (std::uint32_t i = 0; i < buffers().size(); ++i) {
            fields.push_back({.content = Content::address, .index = i, .size = address_bytes});
        }
        for (const auto& [content, index] : wanted_) {
            const bool is_value = content == Content::value;
            const std::uint32_t size = is_value ? program_->kernel.parameters[index].size : 8;
            const ArgumentField field{.content = content, .index = index, .size = size};
            if (is_value && in_parts) {
                add_parts(fields, field);
            } else {
                fields.push_back(field);
            }
        }
        const auto rank = [&](const ArgumentField& field) {
            const bool is_address = field.content == Content::address;
            if (is_address && (target_->language.buffers == BufferPassing::pointer ||
                               buffers()[field.index].source == Origin::spill)) {
                return 0U;
            }
            return field.content == Content::first_tile ? 1U : 2U + (is_address ? 0 : field.size);
        };
        std::ranges::stable_sort(fields, {}, rank);
        return fields;
    }

    /// False if a field must be spilled and may not be.
    bool place_fields(bool in_parts, bool may_spill) {
        // The driver may pad the block, so that the tensor maps are aligned.
        const std::size_t maps = program_->tensor_maps.size();
        const std::size_t room = target_->max_direct_bytes -
                                 parameter_bytes(BufferPassing::handle_and_offset) -
                                 (maps == 0 ? 0 : maps + 1) * tensor_map_bytes;
        std::uint32_t direct = 0;
        std::uint32_t spilled = 0;
        program_->fields = ordered_fields(in_parts);
        for (ArgumentField& field : program_->fields) {
            const bool is_value = field.content == Content::value;
            const std::uint32_t alignment = field.size < 8 ? 4 : 8;
            field.spilled = (is_value && indexed_.contains(field.index)) ||
                            round_up(direct, alignment) + field.size > room / 8 * 8;
            if (field.spilled && !may_spill) {
                return false;
            }
            std::uint32_t& end = field.spilled ? spilled : direct;
            field.offset = round_up(end, field.spilled && is_value ? wide_bytes : alignment);
            end = field.offset + field.size;
        }
        program_->direct_bytes = round_up(std::max(direct, 1U), address_bytes);
        program_->spilled_bytes = round_up(spilled, wide_bytes);
        return true;
    }

    DeviceProgram* program_;
    const Target* target_;
    std::set<std::pair<Content, std::uint32_t>> wanted_;
    /// The value arguments that are read at offsets known only at run time.
    std::set<std::uint32_t> indexed_;
    std::map<std::uint32_t, std::vector<bool>> words_read_;
    std::map<std::uint32_t, Relocation> moved_;
    std::optional<std::uint32_t> tables_;
};

}  // namespace

std::uint32_t add_buffer(DeviceProgram& program, ProgramBuffer buffer, unsigned alignment) {
    program.kernel.roots.push_back({.kind = RootKind::buffer,
                                    .index = static_cast<std::uint32_t>(program.buffers.size()),
                                    .alignment = alignment});
    program.buffers.push_back(buffer);
    return static_cast<std::uint32_t>(program.kernel.roots.size() - 1);
}

void lay_out_arguments(DeviceProgram& program, const Target& target) {
    ArgumentLayout(program, target).run();
}

}  // namespace weft::detail::ir
