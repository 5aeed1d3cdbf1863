// Reads layouts from the DWARF 5 of an object file.

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>
#include <map>

#include "compiler/frontend/driver/files.hpp"
#include "compiler/frontend/types/type_layout.hpp"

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
        case dwarf::DW_TAG_pointer_type:
        case dwarf::DW_TAG_reference_type:
        case dwarf::DW_TAG_rvalue_reference_type: return pointer(type);
        default:
            return std::make_shared<TypeLayout>(
                TypeLayout{.size = 8 * type.getTypeSize(sizeof(void*)).value_or(0)});
        }
    }

private:
    std::shared_ptr<const TypeLayout> pointer(const llvm::DWARFDie& type) {
        const auto referent = [this, type] {
            std::uint64_t count = 1;
            std::shared_ptr<const TypeLayout> element = read(type_of(type), count);
            return array_of(std::move(element), count);
        };
        return std::make_shared<TypeLayout>(TypeLayout{.size = 64, .referent = referent});
    }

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
                field.find({dwarf::DW_AT_declaration, dwarf::DW_AT_virtuality}) ||
                spelling_of(field).starts_with("_vptr")) {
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
        } else if (spelling_of(parameter) == "Alignment") {
            type.alignment = 8 * number_of(parameter, dwarf::DW_AT_const_value);
        }
    }
    return type;
}

/// The marker returns a pointer to a function, whose parameters are the types.
LaunchTypes read_launch(const llvm::DWARFDie& marker, DwarfReader& reader) {
    llvm::DWARFDie type =
        marker.getAttributeValueAsReferencedDie(marker.findRecursively(dwarf::DW_AT_type).value());
    while (type.getTag() != dwarf::DW_TAG_subroutine_type) {
        type = type_of(type);
    }
    LaunchTypes launch;
    for (const llvm::DWARFDie& parameter : type.children()) {
        std::uint64_t count = 1;
        launch.parameters.push_back(reader.read(type_of(parameter), count));
    }
    return launch;
}

/// The symbols of the launches' markers, by their sections and addresses. g++ gives a function with
/// internal linkage no mangled name in its debug information.
auto find_launch_symbols(const llvm::object::ObjectFile& file) {
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> symbols;
    for (const llvm::object::SymbolRef& symbol : file.symbols()) {
        const llvm::StringRef name = llvm::cantFail(symbol.getName());
        if (name.contains(launch_types_marker) &&
            llvm::cantFail(symbol.getType()) == llvm::object::SymbolRef::ST_Function) {
            symbols[{llvm::cantFail(symbol.getSection())->getIndex(),
                     llvm::cantFail(symbol.getAddress())}] = name;
        }
    }
    return symbols;
}

struct ObjectSource {
    std::string bytes;
    std::unique_ptr<llvm::object::ObjectFile> file;
    std::unique_ptr<llvm::DWARFContext> context;
    DwarfReader reader;
};

}  // namespace

SharedTypes shared_types_in_object(const std::string& object) {
    const auto source = std::make_shared<ObjectSource>(ObjectSource{object});
    auto file = llvm::object::ObjectFile::createObjectFile({source->bytes, "object"});
    throw_if(file.takeError(), "could not read the host compiler's object file");
    source->file = std::move(*file);
    source->context = llvm::DWARFContext::create(*source->file);
    const auto symbols = find_launch_symbols(*source->file);
    SharedTypes shared{.source = source};
    for (const auto& unit : source->context->compile_units()) {
        for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
            const llvm::DWARFDie function(unit.get(), &entry);
            if (function.getTag() != dwarf::DW_TAG_subprogram) {
                continue;
            }
            if (spelling_of(function).starts_with(shared_type_marker)) {
                shared.types.push_back(read_marked_type(function, source->reader));
            }
            const auto start = dwarf::toSectionedAddress(function.find(dwarf::DW_AT_low_pc));
            const auto symbol =
                start ? symbols.find({start->SectionIndex, start->Address}) : symbols.end();
            if (symbol != symbols.end()) {
                shared.launches[symbol->second] = read_launch(function, source->reader);
            }
        }
    }
    return shared;
}

}  // namespace weft::detail::frontend
