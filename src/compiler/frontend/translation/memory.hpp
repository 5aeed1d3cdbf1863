// Translates pointers, and the loads, stores and atomic operations through them.
//
// Each access in the IR names a root, which is one object, and a byte offset. A pointer with one
// possible object is just that offset. Any other is a tagged pointer: the offset plus a tag for its
// root. An access through it tests the tag against each root in its points-to set.
#pragma once

#include <functional>

#include "compiler/frontend/analysis/points_to.hpp"
#include "compiler/frontend/translation/roots.hpp"
#include "compiler/frontend/translation/values.hpp"

namespace weft::detail::frontend {

class MemoryTranslator {
public:
    /// A kernel and its functions share `pointers` and `roots`.
    MemoryTranslator(ValueMapper& values, const PointsToAnalysis& pointers, Roots& roots)
        : values_(&values), b_(&values.builder()), pointers_(pointers), roots_(roots) {}

    PointsToSet pointees(const llvm::Value* pointer) const { return pointers_.pointees(pointer); }

    /// Returns a value in the form that memory or an aggregate holds, in which every pointer is
    /// tagged.
    Parts stored_form(const llvm::Value* value);
    /// Returns a value in the form that `destination` holds: tagged or not. That is a phi, a
    /// select, a parameter or a function's result.
    Parts converted(const llvm::Value* value, const llvm::Value& destination);
    /// Returns the tagged pointer for `printf`'s `%s`. It must point into a constant table, since
    /// the host looks the text up there.
    ir::Value printable(const llvm::Value* pointer);

    /// With `saturates`, a wild index can't carry a tagged pointer over into another root.
    ir::Value element_pointer(const llvm::GetElementPtrInst& instruction, bool saturates);
    ir::Value to_integer(const llvm::Value* pointer);
    /// Returns two integers that compare as the two pointers do.
    std::pair<ir::Value, ir::Value> comparable(const llvm::Value* a, const llvm::Value* b);
    ir::Value count(std::uint32_t argument);

    Parts load(const llvm::LoadInst& instruction);
    void store(const llvm::StoreInst& instruction);
    Parts modify(const llvm::AtomicRMWInst& instruction);
    Parts exchange(const llvm::AtomicCmpXchgInst& instruction);

    using Access = std::function<ir::Value(const ir::Address&)>;

    /// Emits `access` for each root that the pointer may be in, behind a test of its tag if there
    /// are several. `result` is `Type::none` for a store.
    ir::Value dereference(const llvm::Value* pointer, std::uint64_t offset, llvm::Align alignment,
                          bool writes, ir::Type result, const Access& access);

private:
    std::vector<std::uint32_t> reachable_roots(const PointsToSet& pointees, bool writes);
    /// An atomic operation on a value of `type`, with the fences that its ordering needs.
    ir::Value atomically(const llvm::Value* pointer, llvm::Type* type,
                         llvm::AtomicOrdering ordering, bool writes, ir::Type result,
                         const Access& access);
    bool may_be_tagged(const llvm::Value& pointer) const;
    ir::Value atomic_bits(const llvm::Value* value);
    ir::Value device_address(const llvm::Value* pointer);
    /// The value of a tagged pointer to the first byte of `root`.
    ir::Value tagged_start(std::uint32_t root);
    ir::Value untagged(ir::Value pointer, std::uint32_t root);
    ir::Value has_tag(ir::Value pointer, std::uint32_t root);

    ValueMapper* values_;
    ir::Builder* b_;
    const PointsToAnalysis& pointers_;
    Roots& roots_;
};

}  // namespace weft::detail::frontend
