#include "compiler/frontend/captures/misuse.hpp"

#include <fmt/core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <set>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/analysis/points_to.hpp"
#include "compiler/frontend/captures/links.hpp"

namespace weft::detail::frontend {
namespace {

class MisuseFinder {
public:
    MisuseFinder(llvm::Function& entry, const CaptureTable& captures)
        : captures_(&captures), pointers_(with_callees(entry)), layout_(&entry.getDataLayout()) {}

    void check(const llvm::Instruction& instruction) const {
        if (const llvm::Value* pointer = accessed_pointer(instruction)) {
            check_access(instruction, *pointer);
        } else if (llvm::isa<llvm::ICmpInst>(instruction) || is_pointer_difference(instruction)) {
            check_comparison(instruction);
        }
    }

    /// Only a kernel's own code has its links replaced. This refusal makes it inline its calls.
    void check_in_function(const llvm::Instruction& instruction) const {
        if (!llvm::isa<llvm::LoadInst>(instruction)) {
            return;
        }
        PointsToSet from = pointers_.pointees(instruction.getOperand(0));
        from.merge(from.from_bytes ? pointers_.escaped() : PointsToSet{});
        for (const std::uint32_t object : objects_in(from)) {
            if (whole(object).type->is_linked) {
                throw Refusal(ErrorCode::host_pointer, instruction,
                              "reaches a capture in a function that is not inlined");
            }
        }
    }

private:
    const Leaf& whole(std::uint32_t object) const { return captures_->entries()[object].whole; }

    std::set<std::uint32_t> objects_in(const PointsToSet& pointees) const {
        std::set<std::uint32_t> objects;
        for (const llvm::Value* object : pointees.objects) {
            if (const auto number = captures_->object_number(*object)) {
                objects.insert(*number);
            }
        }
        return objects;
    }

    std::optional<Leaf> leaf_under(const llvm::Value& pointer) const {
        const std::optional<HostPlace> place = fixed_place(pointer, *captures_, *layout_);
        return place ? leaf_at(whole(place->object), place->offset) : std::nullopt;
    }

    /// The member of the host's from which a pointer comes, perhaps through others.
    std::optional<Leaf> source_of(const llvm::Value& pointer, unsigned depth = 0) const {
        llvm::SmallVector<const llvm::Value*> origins;
        llvm::getUnderlyingObjects(&pointer, origins, nullptr, 0);
        for (const llvm::Value* origin : origins) {
            const auto* load = llvm::dyn_cast<llvm::LoadInst>(origin);
            std::optional<Leaf> leaf;
            if (load != nullptr && depth < 4) {
                leaf = leaf_under(*load->getPointerOperand());
                leaf = leaf ? leaf : source_of(*load->getPointerOperand(), depth + 1);
            }
            if (leaf) {
                return leaf;
            }
        }
        return std::nullopt;
    }

    static Refusal refuse_pointer(const llvm::Instruction& access, const Leaf& source) {
        const std::string name = source.name.text();
        if (source.is_in_union && (source.type->handle || source.type->is_followed)) {
            return {ErrorCode::hidden_handle, access,
                    fmt::format("reaches {} through a union, an optional or a variant", name)};
        }
        if (source.container.empty()) {
            return {ErrorCode::host_pointer, access,
                    fmt::format("follows {}, which is a pointer into the host's memory", name)};
        }
        return {ErrorCode::host_container, access,
                fmt::format("uses the {} {}, whose contents are in the host's memory",
                            source.container, name)};
    }

    void check_access(const llvm::Instruction& access, const llvm::Value& pointer) const {
        const PointsToSet into = pointers_.pointees(&pointer);
        if (const std::optional<Leaf> source = into.host ? source_of(pointer) : std::nullopt) {
            throw refuse_pointer(access, *source);
        }
        // The references of a pack were not followed, and so seem to be the host's pointers.
        for (const CaptureTable::Entry& entry : captures_->entries()) {
            const MemberLayout* pack =
                into.host && entry.is_object() ? find_pack(*entry.whole.type) : nullptr;
            if (pack != nullptr) {
                throw Refusal(
                    ErrorCode::disagreement, access,
                    fmt::format("uses the captured pack '{}', whose place the compilers don't give",
                                pack->name));
            }
        }
        const std::set<std::uint32_t> objects = objects_in(into);
        if (!objects.empty() && !llvm::isa<llvm::LoadInst>(access)) {
            const Leaf written = leaf_under(pointer).value_or(whole(*objects.begin()));
            throw Refusal(ErrorCode::host_write, access,
                          "writes to " + written.name.text() + ", which is a variable of the host");
        }
        if (const std::optional<HostPlace> place = fixed_place(pointer, *captures_, *layout_)) {
            const std::uint64_t size = whole(place->object).type->size / 8;
            const auto offset = static_cast<std::uint64_t>(place->offset);
            if (offset >= size || layout_->getTypeStoreSize(access.getType()) > size - offset) {
                throw Refusal(ErrorCode::past_capture, access,
                              fmt::format("reads outside the {} bytes of {}", size,
                                          whole(place->object).name.text()));
            }
        }
    }

    /// Two references may lead to one object, which only the host knows.
    void check_comparison(const llvm::Instruction& comparison) const {
        std::set<std::uint32_t> objects;
        for (const llvm::Value* operand : comparison.operand_values()) {
            const auto* cast = llvm::dyn_cast<llvm::PtrToIntInst>(operand);
            std::set<std::uint32_t> own =
                objects_in(pointers_.pointees(cast != nullptr ? cast->getOperand(0) : operand));
            if (own.empty()) {
                return;
            }
            objects.merge(own);
        }
        if (objects.size() > 1) {
            throw Refusal(ErrorCode::host_pointer, comparison,
                          "compares the addresses of two of the host's variables");
        }
    }

    const CaptureTable* captures_;
    PointsToAnalysis pointers_;
    const llvm::DataLayout* layout_;
};

}  // namespace

void refuse_misused_captures(llvm::Function& entry, const CaptureTable& captures) {
    if (!captures.has_objects()) {
        return;
    }
    const MisuseFinder finder(entry, captures);
    for (const llvm::Function* function : with_callees(entry)) {
        for (const llvm::Instruction& instruction : llvm::instructions(function)) {
            finder.check(instruction);
            if (function != &entry) {
                finder.check_in_function(instruction);
            }
        }
    }
}

}  // namespace weft::detail::frontend
