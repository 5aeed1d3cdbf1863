// Reads layouts from LLVM's debug metadata, and judges whether C's rule fixes them.

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <map>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/driver/files.hpp"
#include "compiler/frontend/types/type_layout.hpp"

namespace weft::detail::frontend {
namespace {

/// A layout, with what C's rule needs to know of it as a member.
struct JudgedLayout {
    std::shared_ptr<TypeLayout> layout = std::make_shared<TypeLayout>();
    std::uint64_t alignment = 8;
    /// Where its data end and its tail padding starts.
    std::uint64_t data_size = 0;
    /// Whether some compiler may put what follows into that padding, which none does to a struct
    /// that C could have declared.
    bool may_lend_padding = false;
};

std::uint32_t number_of(const llvm::DITemplateParameter* parameter) {
    const llvm::Metadata* value = llvm::cast<llvm::DITemplateValueParameter>(parameter)->getValue();
    return llvm::mdconst::extract<llvm::ConstantInt>(value)->getZExtValue();
}

/// The offset in bytes of the first member called `name`, at any depth. If `record` isn't empty, it
/// must be a member of that class.
std::optional<std::uint64_t> offset_in(const TypeLayout& type, llvm::StringRef record,
                                       llvm::StringRef name) {
    for (const MemberLayout& member : type.members) {
        const bool is_wanted = member.name == name && (record.empty() || type.name == record);
        if (const auto inner = is_wanted ? 0 : offset_in(*member.type, record, name)) {
            return member.offset / 8 + *inner;
        }
    }
    return std::nullopt;
}

class MetadataReader {
public:
    /// Reads `type`, or the type of its elements, by whose number it multiplies `count`.
    JudgedLayout read(const llvm::DIType* type, std::uint64_t& count) {
        const auto* alias = llvm::dyn_cast<llvm::DIDerivedType>(type);
        if (alias != nullptr && alias->getSizeInBits() == 0 && alias->getBaseType() != nullptr) {
            JudgedLayout named = read(alias->getBaseType(), count);
            named.alignment = std::max<std::uint64_t>(named.alignment, alias->getAlignInBits());
            return named;
        }
        const auto* composite = llvm::dyn_cast<llvm::DICompositeType>(type);
        if (composite == nullptr || type->getTag() == llvm::dwarf::DW_TAG_enumeration_type) {
            return scalar(*type);
        }
        if (type->getTag() == llvm::dwarf::DW_TAG_array_type) {
            std::uint64_t inner = 1;
            JudgedLayout element = read(composite->getBaseType(), inner);
            count *= type->getSizeInBits() / std::max<std::uint64_t>(element.layout->size, 1);
            element.alignment = composite->isVector() ? type->getSizeInBits() : element.alignment;
            element.may_lend_padding = false;
            return element;
        }
        if (!records_.contains(composite)) {
            records_.emplace(composite, record(*composite));
        }
        return records_.at(composite);
    }

private:
    JudgedLayout scalar(const llvm::DIType& type) {
        const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(&type);
        const bool is_complex =
            basic != nullptr && basic->getEncoding() == llvm::dwarf::DW_ATE_complex_float;
        const std::uint64_t size = type.getSizeInBits();
        JudgedLayout judged{.alignment = std::max<std::uint64_t>(is_complex ? size / 2 : size, 8),
                            .data_size = size};
        TypeLayout& layout = *judged.layout;
        layout = {.size = size, .follows_c = true};
        layout.is_followed = layout.is_linked =
            type.getTag() == llvm::dwarf::DW_TAG_reference_type ||
            type.getTag() == llvm::dwarf::DW_TAG_rvalue_reference_type;
        layout.holds_pointer =
            layout.is_followed || type.getTag() == llvm::dwarf::DW_TAG_pointer_type;
        if (layout.holds_pointer) {
            layout.referent = [this, &type] {
                std::uint64_t count = 1;
                const auto element =
                    read(llvm::cast<llvm::DIDerivedType>(type).getBaseType(), count).layout;
                return array_of(element, count);
            };
        }
        return judged;
    }

    /// Notes what a launch must do about the record, other than copy it.
    static void note_links(TypeLayout& layout, const llvm::DICompositeType& type) {
        for (MemberLayout& member : layout.members) {
            const bool stands_for_reference =
                member.name == "this" ||
                (layout.name == "reference_wrapper" && is_standard_header(layout.file));
            if (stands_for_reference && member.type->referent != nullptr) {
                TypeLayout reference = *member.type;
                reference.is_followed = reference.is_linked = true;
                member.type = std::make_shared<TypeLayout>(std::move(reference));
            }
            layout.holds_pointer |= member.type->holds_pointer;
            layout.is_linked |= member.type->is_linked || layout.is_closure;
        }
        if (layout.name == "DeviceHandle" && is_weft_header(layout.file)) {
            const auto parameters = type.getTemplateParams();
            layout.handle = {static_cast<HandleKind>(number_of(parameters[0])),
                             number_of(parameters[1]), number_of(parameters[2]),
                             offset_in(layout, "", "storage").value(),
                             offset_in(layout, "BufferState", "bytes")};
            layout.is_linked = true;
        }
    }

    static bool is_special_member(const llvm::DINode* node, llvm::StringRef record) {
        const auto* method = llvm::dyn_cast<llvm::DISubprogram>(node);
        return method != nullptr && !method->isArtificial() &&
               (method->getName().ltrim('~') == record || method->getName() == "operator=");
    }

    JudgedLayout record(const llvm::DICompositeType& type) {
        JudgedLayout judged{
            .alignment = std::max<std::uint64_t>(type.getAlignInBits(), 8),
            .may_lend_padding = (type.getFlags() & llvm::DINode::FlagNonTrivial) != 0};
        TypeLayout& layout = *judged.layout;
        layout = {.is_record = true,
                  .name = record_name(type.getName()),
                  .size = type.getSizeInBits(),
                  .file = normal_path("." / std::filesystem::path(type.getDirectory().str()) /
                                      type.getFilename().str()),
                  .line = type.getLine(),
                  .follows_c = true};
        const bool is_union = type.getTag() == llvm::dwarf::DW_TAG_union_type;
        const bool is_class = type.getTag() == llvm::dwarf::DW_TAG_class_type;
        // Where the members so far end, with and without the padding that the last one may lend.
        std::uint64_t end = 0;
        std::uint64_t earliest = 0;
        for (const llvm::DINode* node : type.getElements()) {
            judged.may_lend_padding |= is_special_member(node, layout.name);
            const auto* field = llvm::dyn_cast<llvm::DIDerivedType>(node);
            if (field == nullptr || field->isStaticMember() || field->isArtificial() ||
                field->getTag() == llvm::dwarf::DW_TAG_friend) {
                continue;
            }
            if (field->isVirtual()) {
                // Only the object itself knows where such a base lies.
                layout.follows_c = false;
                continue;
            }
            MemberLayout& member = layout.members.emplace_back(
                MemberLayout{.name = field->getName().str(),
                             .is_base = field->getTag() == llvm::dwarf::DW_TAG_inheritance,
                             .offset = field->getOffsetInBits(),
                             .width = field->isBitField() ? field->getSizeInBits() : 0,
                             .line = field->getLine()});
            const JudgedLayout part = read(field->getBaseType(), member.count);
            member.type = part.layout;
            const std::uint64_t alignment =
                std::max<std::uint64_t>(part.alignment, field->getAlignInBits());
            judged.alignment = std::max(judged.alignment, alignment);
            judged.may_lend_padding |= member.is_base || part.may_lend_padding || is_class ||
                                       field->isPrivate() || field->isProtected();
            if (part.layout->is_empty() && member.offset == 0 && (member.is_base || end != 0)) {
                continue;  // It takes no room.
            }
            const std::uint64_t start = is_union ? 0 : llvm::alignTo(end, alignment);
            layout.follows_c &= part.layout->follows_c && member.width == 0 &&
                                member.offset == start &&
                                (is_union || llvm::alignTo(earliest, alignment) == start);
            end = std::max(end, member.offset + member.size());
            const bool lends =
                (member.is_base || part.may_lend_padding) && !part.layout->is_empty();
            earliest = lends && !is_union ? member.offset + part.data_size : end;
        }
        judged.data_size = earliest;
        // A lambda's captures have no order that binds compilers.
        layout.is_closure = is_class && layout.name.empty() && !layout.members.empty();
        layout.is_union = is_union;
        note_links(layout, type);
        layout.follows_c &=
            !layout.is_closure &&
            layout.size == llvm::alignTo(std::max<std::uint64_t>(end, 8), judged.alignment);
        return judged;
    }

    std::map<const llvm::DICompositeType*, JudgedLayout> records_;
};

TypeLayout read_marked_type(const llvm::DISubprogram& marker, MetadataReader& reader) {
    const auto parameters = marker.getTemplateParams();
    std::uint64_t count = 1;
    const JudgedLayout judged = reader.read(parameters[0]->getType(), count);
    TypeLayout type = *judged.layout;
    type.alignment = std::uint64_t{8} * number_of(parameters[1]);
    type.is_value = number_of(parameters[2]) != 0;
    // Packing may show only here. It matters only to members that are classes, since some compilers
    // leave those unpacked.
    const bool holds_class = llvm::any_of(
        type.members, [](const MemberLayout& member) { return member.type->is_record; });
    type.follows_c &= type.alignment == judged.alignment || !holds_class;
    return type;
}

/// The marker returns a pointer to a function, whose parameters are the types.
LaunchTypes read_launch(const llvm::DISubprogram& marker, MetadataReader& reader) {
    const llvm::DIType* type = marker.getType()->getTypeArray()[0];
    while (const auto* derived = llvm::dyn_cast<llvm::DIDerivedType>(type)) {
        type = derived->getBaseType();
    }
    const auto signature = llvm::cast<llvm::DISubroutineType>(type)->getTypeArray();
    LaunchTypes launch;
    for (unsigned i = 1; i < signature.size(); ++i) {
        std::uint64_t count = 1;
        launch.parameters.push_back(reader.read(signature[i], count).layout);
    }
    return launch;
}

struct BitcodeSource {
    std::string bytes;
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module;
    MetadataReader reader;
};

}  // namespace

SharedTypes shared_types_in_bitcode(const std::string& bitcode) {
    const auto source = std::make_shared<BitcodeSource>();
    source->bytes = bitcode;
    source->module =
        llvm::cantFail(llvm::getLazyBitcodeModule({source->bytes, ""}, source->context, true));
    SharedTypes shared{.source = source};
    for (llvm::Function& function : *source->module) {
        const llvm::StringRef name = function.getName();
        const bool is_launch = name.ends_with((launch_types_marker + "Ev").str());
        if (!name.starts_with("_ZN4weft6detail") ||
            (!is_launch && !name.contains(shared_type_marker))) {
            continue;
        }
        llvm::cantFail(function.materialize());
        if (is_launch) {
            shared.launches[name.str()] = read_launch(*function.getSubprogram(), source->reader);
        } else {
            shared.types.push_back(read_marked_type(*function.getSubprogram(), source->reader));
        }
    }
    return shared;
}

}  // namespace weft::detail::frontend
