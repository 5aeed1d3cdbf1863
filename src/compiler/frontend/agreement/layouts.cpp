#include "compiler/frontend/agreement/layouts.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <map>
#include <set>

namespace weft::detail::frontend {
namespace {

/// g++ puts two underscores before the name of a lambda's capture.
bool has_same_name(const MemberLayout& a, const MemberLayout& b) {
    return llvm::StringRef(a.name).ltrim('_') == llvm::StringRef(b.name).ltrim('_');
}

/// Whether two layouts may be of one type. The compilers spell template arguments differently, so
/// types are told apart by their members.
bool has_same_shape(const TypeLayout& a, const TypeLayout& b) {
    if (!a.is_record || !b.is_record) {
        return a.is_record == b.is_record && a.size == b.size;
    }
    // Only some compilers give an unnamed struct the name of its typedef.
    return (a.name == b.name || a.name.empty() || b.name.empty()) &&
           std::ranges::equal(a.members, b.members, [](const auto& x, const auto& y) {
               return has_same_name(x, y) && x.is_base == y.is_base && x.count == y.count &&
                      has_same_shape(*x.type, *y.type);
           });
}

/// A record whose own members lie differently, though the members of each of those lie alike.
struct Difference {
    const TypeLayout* by_clang = nullptr;
    const TypeLayout* by_host = nullptr;
    /// The first member that differs. It is past the last if only the size or the alignment does.
    std::size_t member = 0;
};

/// The innermost difference between two layouts of one shape.
std::optional<Difference> find_difference(const TypeLayout& by_clang, const TypeLayout& by_host) {
    for (const auto& [ours, theirs] : llvm::zip(by_clang.members, by_host.members)) {
        if (const auto inner = find_difference(*ours.type, *theirs.type)) {
            return inner;
        }
    }
    const auto [first, other] = std::ranges::mismatch(
        by_clang.members, by_host.members, [](const MemberLayout& a, const MemberLayout& b) {
            return a.type->is_empty() || (a.offset == b.offset && a.size() == b.size());
        });
    if (first == by_clang.members.end() && by_clang.size == by_host.size &&
        by_clang.alignment == by_host.alignment) {
        return std::nullopt;
    }
    return Difference{&by_clang, &by_host,
                      static_cast<std::size_t>(first - by_clang.members.begin())};
}

/// Compares one of clang's types with the host compiler's of that shape. There are several if a
/// template's instances have the same members, and then each must have its equal on the other side.
/// The difference has no `by_host` if there is none of that shape.
std::optional<Difference> compare_with_host(const TypeLayout& type,
                                            const std::vector<TypeLayout>& by_clang,
                                            const std::vector<TypeLayout>& by_host) {
    std::optional<Difference> difference = Difference{&type};
    for (const TypeLayout& candidate : by_host) {
        const auto is_equal = [&](const TypeLayout& other) {
            return has_same_shape(other, candidate) && !find_difference(other, candidate);
        };
        if (is_equal(type)) {
            difference.reset();
        } else if (has_same_shape(type, candidate) && llvm::none_of(by_clang, is_equal)) {
            return find_difference(type, candidate);
        }
    }
    return difference;
}

/// Clang finds an overridden record by its name. It can be told to move members apart, but not to
/// move one into a neighbour whose padding it takes for that neighbour's own.
bool can_override(const Difference& difference) {
    if (difference.by_host == nullptr || difference.by_clang->name.empty()) {
        return false;
    }
    const std::vector<MemberLayout>& ours = difference.by_clang->members;
    const std::vector<MemberLayout>& theirs = difference.by_host->members;
    for (std::size_t i = 0; i < ours.size(); ++i) {
        for (std::size_t j = 0; j < ours.size(); ++j) {
            if (i == j || ours[i].type->is_empty() || ours[j].type->is_empty() ||
                ours[j].offset < ours[i].offset) {
                continue;
            }
            const std::uint64_t room = std::min(ours[j].offset - ours[i].offset, ours[i].size());
            if (theirs[j].offset < theirs[i].offset + room) {
                return false;
            }
        }
    }
    return true;
}

std::string offsets_of(const TypeLayout& type, bool of_bases) {
    std::vector<std::uint64_t> offsets;
    for (const MemberLayout& member : type.members) {
        if (member.is_base == of_bases) {
            offsets.push_back(of_bases ? member.offset / 8 : member.offset);
        }
    }
    return fmt::format("[{}]", fmt::join(offsets, ", "));
}

constexpr llvm::StringLiteral record_heading = "*** Dumping AST Record Layout\n";

std::string override_for(const Difference& difference) {
    const TypeLayout& type = *difference.by_host;
    return fmt::format(
        "{}Type: struct {}\n Size:{}\n Alignment:{}\n BaseOffsets: {}\n FieldOffsets: {}\n",
        record_heading.data(), difference.by_clang->name, type.size, type.alignment,
        offsets_of(type, true), offsets_of(type, false));
}

/// Whether the override took hold of one record, and so of no namesake in another scope, and of no
/// other instance of its template. `dump` lists all the records that clang laid out.
bool took_hold_once(const Difference& difference, llvm::StringRef dump) {
    const llvm::Regex has_name(
        "^Type: .*[ :]" + llvm::Regex::escape(difference.by_clang->name) + "(<.*>)?$",
        llvm::Regex::Newline);
    const std::string fields = "FieldOffsets: " + offsets_of(*difference.by_host, false);
    return llvm::count_if(llvm::split(dump, record_heading), [&](llvm::StringRef record) {
               return record.contains(fields) && has_name.match(record);
           }) == 1;
}

std::string describe_offset(std::uint64_t bits) {
    return bits % 8 == 0 ? fmt::format("byte {}", bits / 8) : fmt::format("bit {}", bits);
}

/// `shared` is the type that a launch passes, which is or holds the record that differs.
Disagreement describe(const Difference& difference, const TypeLayout& shared,
                      const SourceFiles& sources) {
    const TypeLayout& type = *difference.by_clang;
    const TypeLayout& blamed = sources.is_library(type.file) ? shared : type;
    const std::string name = type.name.empty() ? "an unnamed class" : "'" + type.name + "'";
    Disagreement result{{.file = blamed.file, .line = blamed.line, .column = 1}};
    result.cure =
        "make the base a member, or give it a constructor with a body; in a packed struct, hold "
        "only numbers and structs without constructors";
    if (difference.by_host == nullptr) {
        result.what = "the host compiler and clang see different members in " + name;
        result.cure = "pass its data as a struct of your own, or as separate arguments";
    } else if (difference.member == type.members.size()) {
        result.what = "the host compiler and clang give " + name + " different sizes or alignments";
    } else {
        const MemberLayout& member = type.members[difference.member];
        result.what =
            fmt::format("the host compiler puts '{}' at {} of {}, and clang at {}",
                        member.name.empty() ? member.type->name : member.name,
                        describe_offset(difference.by_host->members[difference.member].offset),
                        name, describe_offset(member.offset));
    }
    return result;
}

/// The types whose bytes are copied as they are. A linked value is gathered member by member.
std::vector<TypeLayout> copied_types(const SharedTypes& shared) {
    std::vector<TypeLayout> types = shared.types;
    std::erase_if(types, [](const TypeLayout& type) { return type.is_value && type.is_linked; });
    return types;
}

}  // namespace

std::vector<Disagreement> match_layouts(llvm::function_ref<const SharedTypes&()> ask_host,
                                        Clang& clang, const SourceFiles& sources,
                                        std::string& bitcode, SharedTypes& shared) {
    std::vector<TypeLayout> by_clang = copied_types(shared);
    if (llvm::all_of(by_clang, [](const TypeLayout& type) { return type.follows_c; })) {
        return {};
    }
    const std::vector<TypeLayout>& by_host = ask_host().types;

    // Each round mends the innermost records that differ, which may move those around them.
    std::string overrides;
    std::set<std::string> overridden;
    while (true) {
        std::vector<Disagreement> refused;
        std::map<std::string, std::pair<Difference, const TypeLayout*>> mended;
        for (const TypeLayout& type : by_clang) {
            const auto difference = compare_with_host(type, by_clang, by_host);
            if (!difference || (type.follows_c && difference->by_host == nullptr)) {
                continue;
            }
            if (can_override(*difference) && !overridden.contains(difference->by_clang->name)) {
                // Only a shared type's own layout has an alignment.
                auto& entry = mended[difference->by_clang->name];
                if (entry.second == nullptr || difference->by_clang == &type) {
                    entry = {*difference, &type};
                }
            } else {
                refused.push_back(describe(*difference, type, sources));
            }
        }
        if (mended.empty() || !refused.empty()) {
            return refused;
        }
        for (const auto& [name, entry] : mended) {
            overridden.insert(name);
            overrides += override_for(entry.first);
        }
        clang.override_layouts(overrides);
        Compilation compilation = clang.compile();
        for (const auto& [name, entry] : mended) {
            if (!compilation.succeeded || !took_hold_once(entry.first, compilation.output)) {
                refused.push_back(describe(entry.first, *entry.second, sources));
            }
        }
        if (!refused.empty()) {
            return refused;
        }
        bitcode = std::move(compilation.bitcode);
        shared = shared_types_in_bitcode(bitcode);
        by_clang = copied_types(shared);
    }
}

bool launches_nothing(const HostCompiler& host) {
    const Outcome object = host.describe_shared_types();
    return object.succeeded && shared_types_in_object(object.output).launches.empty();
}

}  // namespace weft::detail::frontend
