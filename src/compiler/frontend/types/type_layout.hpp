// How a compiler lays out the types that launches share with kernels, read from its debug
// information. include/weft/detail/shared_types.hpp marks those types.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/detail/captured.hpp>

namespace weft::detail::frontend {

/// The functions whose instances name the shared types, and the types of each launch.
inline constexpr llvm::StringLiteral shared_type_marker = "weft_shared_type";
inline constexpr llvm::StringLiteral launch_types_marker = "weft_launch_types";

struct TypeLayout;

/// A data member or a base. Offsets, sizes and alignments are in bits throughout.
struct MemberLayout {
    /// Empty for a base, and for an anonymous struct or union.
    std::string name;
    bool is_base = false;
    std::uint64_t offset = 0;
    /// 0 unless it is a bit-field.
    std::uint64_t width = 0;
    /// For an array, `type` is that of its elements.
    std::uint64_t count = 1;
    std::shared_ptr<const TypeLayout> type;
    unsigned line = 0;

    std::uint64_t size() const;
};

/// Describes a `DeviceHandle`, in bytes.
struct HandleType {
    HandleKind kind = HandleKind::buffer;
    /// Of an element, or of a `Param`'s value.
    std::uint32_t size = 0;
    std::uint32_t alignment = 1;
    /// Where a kernel reads the address from, and the bytes that a `Vec`'s elements take.
    std::uint64_t pointer_offset = 0;
    std::optional<std::uint64_t> length_offset;
};

struct TypeLayout {
    bool is_record = false;
    /// A record's own name, without its scope and template arguments.
    std::string name;
    std::uint64_t size = 0;
    /// Debug information has it only for a shared type itself. For its parts it is 0.
    std::uint64_t alignment = 0;
    /// The bases, and then the data members, in the order of their declarations.
    std::vector<MemberLayout> members;
    /// For a pointer or a reference, reads the type that it leads to. It works for as long as the
    /// `SharedTypes` that it came from exist.
    std::function<std::shared_ptr<const TypeLayout>()> referent;
    /// The rest are known only for clang.
    std::string file;
    unsigned line = 0;
    /// Whether C's rule alone fixes the layout: each member, whole, at the next offset that suits
    /// its alignment. The platform's ABI binds every compiler to that.
    bool follows_c = false;
    bool is_union = false;
    /// It is a lambda that captures.
    bool is_closure = false;
    /// It is a reference or a captured `this`, which a launch follows.
    bool is_followed = false;
    std::optional<HandleType> handle;
    /// It is or holds a pointer of any kind.
    bool holds_pointer = false;
    /// It is or holds a closure, a handle or what is followed, so a launch can't just copy it.
    bool is_linked = false;
    /// For a shared type itself: a launch passes it as a value, and not as a buffer's element.
    bool is_value = false;

    bool is_empty() const;
};

struct LaunchTypes {
    /// A reference to the type of each argument's value or element, and to the function object's.
    std::vector<std::shared_ptr<const TypeLayout>> parameters;
};

struct SharedTypes {
    std::vector<TypeLayout> types;
    /// By the symbols of their markers.
    std::map<std::string, LaunchTypes> launches;
    /// The debug information, from which referents are read on demand.
    std::shared_ptr<void> source;
};

/// Those of clang's bitcode.
SharedTypes shared_types_in_bitcode(const std::string& bitcode);

/// Those of the host compiler's object file.
SharedTypes shared_types_in_object(const std::string& object);

/// `element` itself, or for an array a record that has it as its only member.
inline std::shared_ptr<const TypeLayout> array_of(std::shared_ptr<const TypeLayout> element,
                                                  std::uint64_t count) {
    if (count == 1) {
        return element;
    }
    return std::make_shared<TypeLayout>(TypeLayout{.is_record = true,
                                                   .size = count * element->size,
                                                   .members = {{.count = count, .type = element}},
                                                   .follows_c = element->follows_c,
                                                   .holds_pointer = element->holds_pointer,
                                                   .is_linked = element->is_linked});
}

/// A parameter pack among a closure's captures, or null. Clang's debug information repeats the
/// pack's first member in place of the others.
inline const MemberLayout* find_pack(const TypeLayout& type) {
    const auto pack = std::ranges::adjacent_find(type.members, {}, &MemberLayout::name);
    return type.is_closure && pack != type.members.end() ? &*pack : nullptr;
}

/// `Body` for `Body<float>`; empty for a lambda or an unnamed class, however a compiler spells it.
inline std::string record_name(llvm::StringRef spelling) {
    return spelling.starts_with("._anon") ? "" : spelling.split('<').first.str();
}

inline std::uint64_t MemberLayout::size() const { return width != 0 ? width : count * type->size; }

inline bool TypeLayout::is_empty() const {
    for (const MemberLayout& member : members) {
        if (!member.type->is_empty()) {
            return false;
        }
    }
    return is_record;
}

}  // namespace weft::detail::frontend
