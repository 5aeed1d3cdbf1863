// How a compiler lays out the types that launches share with kernels, read from its debug
// information. include/weft/detail/shared_types.hpp marks those types.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace weft::detail::frontend {

/// The function whose instances name the shared types.
inline constexpr llvm::StringLiteral shared_type_marker = "weft_shared_type";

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

struct TypeLayout {
    bool is_record = false;
    /// A record's own name, without its scope and template arguments.
    std::string name;
    std::uint64_t size = 0;
    /// Debug information has it only for a shared type itself. For its parts it is 0.
    std::uint64_t alignment = 0;
    /// The bases, and then the data members, in the order of their declarations.
    std::vector<MemberLayout> members;
    /// These two are known only for clang.
    std::string file;
    unsigned line = 0;
    /// Whether C's rule alone fixes the layout: each member, whole, at the next offset that suits
    /// its alignment. The platform's ABI binds every compiler to that.
    bool follows_c = false;

    bool is_empty() const;
};

/// The shared types of clang's bitcode.
std::vector<TypeLayout> shared_types_in_bitcode(const std::string& bitcode);

/// The shared types of the host compiler's object file.
std::vector<TypeLayout> shared_types_in_object(const std::string& object);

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
