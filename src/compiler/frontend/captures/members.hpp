// Finds the members that lie in some bytes of an object, however deeply they are nested.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <cstdint>
#include <optional>
#include <string>

#include "compiler/frontend/types/type_layout.hpp"

namespace weft::detail::frontend {

/// How the user would spell a member.
struct MemberName {
    /// Such as `'grid.u'`, or `'x' of argument 2`.
    std::string text() const;

    /// From the nearest capture, or else from the argument. It is empty for the argument itself.
    std::string path;
    /// Empty within a capture, and within the function object.
    std::string argument;
};

/// A number, a pointer, a reference or a handle. Offsets are in bytes.
struct Leaf {
    /// Whether a kernel that reads it gets something of the device's in its place.
    bool is_link() const { return !is_in_union && (type->is_followed || type->handle); }

    MemberName name;
    std::uint64_t offset = 0;
    const TypeLayout* type = nullptr;
    /// Where the outermost array around it starts.
    std::optional<std::uint64_t> array;
    bool is_in_union = false;
    bool is_in_closure = false;
    /// It is part of a `Vec` that a lambda has captured by value.
    bool is_deep_copy = false;
    /// The outermost class of the standard library around it that isn't a mere aggregate of others.
    std::string container;
};

enum class Leaves : std::uint8_t { all, pointers };

/// Visits the leaves of the object `whole` that lie partly in its bytes from `begin` up to `end`.
void for_each_leaf(const Leaf& whole, std::uint64_t begin, std::uint64_t end, Leaves which,
                   llvm::function_ref<void(const Leaf&)> visit);

/// The first leaf that has that byte.
std::optional<Leaf> leaf_at(const Leaf& whole, std::uint64_t offset);

}  // namespace weft::detail::frontend
