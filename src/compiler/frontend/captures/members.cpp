#include "compiler/frontend/captures/members.hpp"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include "compiler/frontend/analysis/diagnostics.hpp"

namespace weft::detail::frontend {
namespace {

/// The user never spells the members of a library's class, but for those of a pair.
bool is_spelt(const TypeLayout& record, const MemberLayout& member) {
    return !member.name.empty() && !is_weft_header(record.file) &&
           (!is_standard_header(record.file) || !member.name.starts_with('_'));
}

Leaf enter(const Leaf& outer, const MemberLayout& member) {
    const TypeLayout& record = *outer.type;
    Leaf inner = outer;
    inner.type = member.type.get();
    inner.offset += member.offset / 8;
    inner.is_in_union |= record.is_union;
    inner.is_in_closure |= record.is_closure;
    inner.is_deep_copy |=
        outer.is_in_closure && record.name == "Vec" && is_weft_header(record.file);
    if (record.is_closure) {
        inner.name = {member.name};
    } else if (is_spelt(record, member)) {
        const std::string& path = outer.name.path;
        inner.name.path = path.empty() || path == "this" ? member.name : path + "." + member.name;
    }
    const bool is_aggregate =
        llvm::is_contained<llvm::StringRef>({"array", "pair", "tuple"}, record.name) ||
        record.name.starts_with('_');
    if (inner.container.empty() && is_standard_header(record.file) && !is_aggregate) {
        inner.container = "std::" + record.name;
    }
    return inner;
}

}  // namespace

std::string MemberName::text() const {
    if (path.empty()) {
        return argument.empty() ? "the function object" : argument;
    }
    return argument.empty() ? fmt::format("'{}'", path) : fmt::format("'{}' of {}", path, argument);
}

void for_each_leaf(const Leaf& whole, std::uint64_t begin, std::uint64_t end, Leaves which,
                   llvm::function_ref<void(const Leaf&)> visit) {
    if (!whole.type->is_record || whole.type->handle) {
        visit(whole);
        return;
    }
    for (const MemberLayout& member : whole.type->members) {
        const std::uint64_t start = whole.offset + member.offset / 8;
        const std::uint64_t size = member.type->size / 8;
        if (size == 0 || start >= end || start + member.count * size <= begin ||
            (which == Leaves::pointers && !member.type->holds_pointer)) {
            continue;
        }
        const Leaf first = enter(whole, member);
        for (std::uint64_t i = begin > start ? (begin - start) / size : 0;
             i < member.count && start + i * size < end; ++i) {
            Leaf element = first;
            if (member.count > 1) {
                element.offset += i * size;
                element.array = whole.array.value_or(start);
                element.name.path += member.type->is_record ? fmt::format("[{}]", i) : "";
            }
            for_each_leaf(element, begin, end, which, visit);
        }
    }
}

std::optional<Leaf> leaf_at(const Leaf& whole, std::uint64_t offset) {
    std::optional<Leaf> found;
    for_each_leaf(whole, offset, offset + 1, Leaves::all,
                  [&](const Leaf& leaf) { found = found ? found : leaf; });
    return found;
}

}  // namespace weft::detail::frontend
