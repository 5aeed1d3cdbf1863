// What one kernel reaches through captures, references and members.
//
// Each such thing gets a parameter after the launch's own, and a global that stands for it, as an
// argument does. The host's objects are among them: a closure, or what a reference refers to. A
// read of a reference or a handle in such an object is replaced by the global of what it leads to
// (links.hpp). So only what the kernel uses is ever looked at. When the kernel is translated,
// packing.hpp finds the bytes that it reads, and says how a launch gathers them.
#pragma once

#include <llvm/IR/Function.h>
#include <deque>
#include <map>
#include <tuple>

#include "compiler/frontend/captures/members.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

class CaptureTable {
public:
    using Kind = ir::Capture::Kind;

    struct Entry {
        bool is_object() const { return kind == Kind::in_place || kind == Kind::follow; }
        bool is_buffer() const { return kind == Kind::buffer || kind == Kind::field; }

        /// `bytes` for an argument that is passed as it is.
        Kind kind = Kind::bytes;
        Parameter parameter;
        /// Its name, and for an object its type.
        Leaf whole;
        /// The number of the object that holds its reference or handle, and the offset there. For
        /// tile memory, `offset` is the number of elements.
        std::uint32_t holder = 0;
        std::uint64_t offset = 0;
        std::shared_ptr<const TypeLayout> referent;
        llvm::Value* global = nullptr;
    };

    /// `objects` says which of the launch's values can't be copied whole.
    CaptureTable(const ir::Kernel& kernel, const LaunchTypes& types,
                 const std::vector<bool>& objects);

    /// Indexed by the number of the parameter.
    const std::deque<Entry>& entries() const { return entries_; }
    std::size_t own_parameters() const { return own_parameters_; }

    /// Whether the launch passes anything that it doesn't simply copy.
    bool has_objects() const { return std::ranges::any_of(entries_, &Entry::is_object); }

    /// From now on, the buffers that the kernel reaches may be one another.
    void allow_aliases() { may_alias_ = true; }

    /// The number of the host's object that a value stands for.
    std::optional<std::uint32_t> object_number(const llvm::Value& value) const;

    /// The number of what a link of that object leads to. A refusal is reported at `user`.
    std::uint32_t follow(std::uint32_t object, const Leaf& link, const llvm::Instruction& user);
    std::uint32_t tile_memory(std::uint64_t place, std::uint64_t count, Parameter parameter);

    /// What stands for the memory of a parameter that `follow` or `tile_memory` gave.
    llvm::Value* address_of(std::uint32_t number, llvm::Function& entry);

    /// Gives the kernel a parameter for each entry.
    void declare(ir::Kernel& kernel) const;

private:
    std::uint32_t add(std::uint32_t holder, std::uint64_t key, Entry entry);

    std::deque<Entry> entries_;
    std::size_t own_parameters_;
    std::map<std::tuple<Kind, std::uint32_t, std::uint64_t>, std::uint32_t> numbers_;
    bool may_alias_ = false;
};

}  // namespace weft::detail::frontend
