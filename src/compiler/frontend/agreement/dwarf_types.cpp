// Reads layouts from the DWARF 5 of an object file.

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>
#include <map>

#include "compiler/frontend/agreement/type_layout.hpp"
#include "compiler/frontend/driver/files.hpp"

namespace weft::detail::frontend {
namespace {

namespace dwarf = llvm::dwarf;

std::uint64_t number_of(const llvm::DWARFDie& entry, dwarf::Attribute attribute) {
    return dwarf::toUnsigned(entry.find(attribute), 0);
}

llvm::StringRef spelling_of(const llvm::DWARFDie& entry) {
    return dwarf::toStringRef(entry.find(dwarf::DW_AT_name));
}

llvm::DWARFDie type_of(const llvm::DWARFDie& entry) {
    return entry.getAttributeValueAsReferencedDie(dwarf::DW_AT_type);
}

std::uint64_t length_of(const llvm::DWARFDie& array) {
    std::uint64_t length = 1;
    for (const llvm::DWARFDie& axis : array.children()) {
        const auto last = dwarf::toUnsigned(axis.find(dwarf::DW_AT_upper_bound));
        length *= last ? *last + 1 : number_of(axis, dwarf::DW_AT_count);
    }
    return length;
}

class DwarfReader {
public:
    /// Reads `type`, or the type of its elements, by whose number it multiplies `count`.
    std::shared_ptr<const TypeLayout> read(llvm::DWARFDie type, std::uint64_t& count) {
        switch (type.getTag()) {
        case dwarf::DW_TAG_array_type: count *= length_of(type); return read(type_of(type), count);
        case dwarf::DW_TAG_typedef:
        case dwarf::DW_TAG_const_type:
        case dwarf::DW_TAG_volatile_type:
        case dwarf::DW_TAG_restrict_type: return read(type_of(type), count);
        case dwarf::DW_TAG_structure_type:
        case dwarf::DW_TAG_class_type:
        case dwarf::DW_TAG_union_type: return record(type);
        default:
            return std::make_shared<TypeLayout>(
                TypeLayout{.size = 8 * type.getTypeSize(sizeof(void*)).value_or(0)});
        }
    }

private:
    std::shared_ptr<const TypeLayout> record(const llvm::DWARFDie& type) {
        std::shared_ptr<const TypeLayout>& known = records_[type.getOffset()];
        if (known != nullptr) {
            return known;
        }
        TypeLayout layout{.is_record = true,
                          .name = record_name(spelling_of(type)),
                          .size = 8 * number_of(type, dwarf::DW_AT_byte_size)};
        for (const llvm::DWARFDie& field : type.children()) {
            const bool is_base = field.getTag() == dwarf::DW_TAG_inheritance;
            if ((!is_base && field.getTag() != dwarf::DW_TAG_member) ||
                field.find(dwarf::DW_AT_declaration) || spelling_of(field).starts_with("_vptr")) {
                continue;
            }
            MemberLayout& member = layout.members.emplace_back(
                MemberLayout{.name = spelling_of(field).str(),
                             .is_base = is_base,
                             .offset = 8 * number_of(field, dwarf::DW_AT_data_member_location) +
                                       number_of(field, dwarf::DW_AT_data_bit_offset),
                             .width = number_of(field, dwarf::DW_AT_bit_size)});
            member.type = read(type_of(field), member.count);
        }
        return known = std::make_shared<TypeLayout>(std::move(layout));
    }

    std::map<std::uint64_t, std::shared_ptr<const TypeLayout>> records_;
};

TypeLayout read_marked_type(const llvm::DWARFDie& marker, DwarfReader& reader) {
    TypeLayout type;
    for (const llvm::DWARFDie& parameter : marker.children()) {
        if (parameter.getTag() == dwarf::DW_TAG_template_type_parameter) {
            std::uint64_t count = 1;
            type = *reader.read(type_of(parameter), count);
        } else if (parameter.getTag() == dwarf::DW_TAG_template_value_parameter) {
            type.alignment = 8 * number_of(parameter, dwarf::DW_AT_const_value);
        }
    }
    return type;
}

}  // namespace

std::vector<TypeLayout> shared_types_in_object(const std::string& object) {
    auto file = llvm::object::ObjectFile::createObjectFile({object, "object"});
    throw_if(file.takeError(), "could not read the host compiler's object file");
    const std::unique_ptr<llvm::DWARFContext> context = llvm::DWARFContext::create(**file);
    DwarfReader reader;
    std::vector<TypeLayout> types;
    for (const auto& unit : context->compile_units()) {
        for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
            const llvm::DWARFDie function(unit.get(), &entry);
            if (function.getTag() == dwarf::DW_TAG_subprogram &&
                spelling_of(function).starts_with(shared_type_marker)) {
                types.push_back(read_marked_type(function, reader));
            }
        }
    }
    return types;
}

}  // namespace weft::detail::frontend
