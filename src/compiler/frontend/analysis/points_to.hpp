// Points-to analysis, which finds the objects that each pointer may point into. OpenCL 1.2 and GLSL
// have no generic pointers, so every access in the portable IR must name its object.
//
// The analysis is flow-insensitive and inclusion-based, as in Andersen, "Program Analysis and
// Specialization for the C Programming Language", 1994. It doesn't track the contents of writable
// memory. Instead, an object escapes when a pointer to it is stored or cast to an integer, and a
// pointer that is loaded or cast back may point into any escaped object. It is also
// context-insensitive: a function's parameter may point to whatever any call passes for it.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

namespace weft::detail::frontend {

struct PointsToSet {
    /// Allocas, globals, functions and the calls that fetch arguments.
    llvm::SmallSetVector<const llvm::Value*, 2> objects;
    bool null = false;
    /// The pointer may have been read from an argument, so it may be a host address, which means
    /// nothing on a device.
    bool host = false;
    /// The pointer may have been loaded from the device's writable memory or cast from an integer,
    /// so it may point into any escaped object.
    bool from_bytes = false;

    /// Whether there is exactly one possible object. Such a pointer is translated as an offset into
    /// it. Any other also carries a tag that says which object it is in (`ir::pointer_tag`).
    bool is_singleton() const { return objects.size() == 1 && !null && !host && !from_bytes; }

    /// Adds `other` to this set, and returns whether that changed it.
    bool merge(const PointsToSet& other);
};

/// Whether a value is one pointer minus another.
bool is_pointer_difference(const llvm::Value& value);

/// Whether a pointer is cast to an integer only for such differences.
bool is_only_subtracted(const llvm::Value& cast);

class PointsToAnalysis {
public:
    /// `functions` is from `with_callees`.
    explicit PointsToAnalysis(llvm::ArrayRef<llvm::Function*> functions);

    /// What stands for a function's result in `pointees`.
    static const llvm::Value& result_of(const llvm::Function& function) {
        return function.getEntryBlock();
    }

    PointsToSet pointees(const llvm::Value* pointer) const;

    /// The escaped objects: those to which a pointer is stored, or cast to an integer.
    const PointsToSet& escaped() const { return escaped_; }

    /// Whether a pointer that is cast to an integer must keep its tag. It must if the integer may
    /// be cast back, or be compared with the bytes of a stored pointer. Otherwise the cast gives
    /// the true address on the device.
    bool tags_integers() const { return tags_integers_; }

private:
    /// Whether an integer may find its way into a pointer, directly or through a thread's memory.
    bool may_become_pointer(const llvm::Value& integer) const;
    /// Hands on the pointers that a call passes or a return gives, and says whether a set grew.
    bool pass_pointers(const llvm::Instruction& instruction);
    PointsToSet derive(const llvm::Instruction& instruction) const;
    PointsToSet loaded_from(const llvm::Value* address) const;
    void note_escapes(const llvm::Instruction& instruction);

    llvm::DenseMap<const llvm::Value*, PointsToSet> known_;
    PointsToSet escaped_;
    bool tags_integers_ = false;
};

}  // namespace weft::detail::frontend
