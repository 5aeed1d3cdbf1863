#include "compiler/frontend/translation/trust.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

bool is_ray_header(llvm::StringRef file) {
    return file.contains("include/weft/detail/ray/") ||
           file.ends_with("include/weft/ray_query.hpp");
}

/// A division, or the marker that tests its divisor.
bool divides(const llvm::Instruction& instruction) {
    return instruction.isIntDivRem() || callee_name(instruction).starts_with(mistake_marker);
}

}  // namespace

TrustAnalysis::TrustAnalysis(const llvm::Function& entry, const SourceFiles& sources)
    : sources_(&sources) {
    for (const llvm::Instruction& instruction : llvm::instructions(entry)) {
        const Authorship author = author_of(instruction);
        is_algorithm_ |= author.by_algorithm && !author.by_user;
        has_ray_query_ |= author.by_ray_query;
    }
}

TrustAnalysis::Authorship TrustAnalysis::author_of(const llvm::Instruction& instruction) {
    const llvm::DILocation* place = instruction.getDebugLoc();
    if (place == nullptr) {
        return {};
    }
    const auto [found, is_new] = authors_.try_emplace(place);
    // A merged instruction has no line, but still the call stack that its originals share.
    for (const llvm::DILocation* at = place; is_new && at != nullptr; at = at->getInlinedAt()) {
        const std::string file = file_of(*at);
        Authorship& author = found->second;
        author.by_user |= !sources_->is_library(file);
        author.by_algorithm |= is_algorithm_header(file);
        author.by_ray_query |= is_ray_header(file);
        author.is_foreign |= at == place && !is_weft_header(file);
    }
    return found->second;
}

bool TrustAnalysis::is_wefts(const llvm::Instruction& instruction) {
    const Authorship author = author_of(instruction);
    return is_algorithm_ ? !author.by_user : author.by_ray_query;
}

bool TrustAnalysis::has_trusted_address(const llvm::Value* pointer) {
    // An algorithm's kernel has only Weft's arguments, so even a fixed place in those is safe.
    bool trusted = is_algorithm_;
    llvm::SetVector<const llvm::Value*> pointers;
    pointers.insert(pointer);
    for (std::size_t i = 0; i < pointers.size(); ++i) {
        if (is_capture(*pointers[i])) {
            return false;
        }
        const auto* step = llvm::dyn_cast<llvm::Instruction>(pointers[i]);
        if (llvm::isa_and_present<llvm::PHINode, llvm::SelectInst>(step)) {
            pointers.insert(step->op_begin() + (llvm::isa<llvm::SelectInst>(step) ? 1 : 0),
                            step->op_end());
            continue;
        }
        if (step == nullptr || llvm::isa<llvm::AllocaInst>(step)) {
            continue;
        }
        if (const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(step)) {
            pointers.insert(element->getPointerOperand());
            // A constant step picks a member, unless a loop repeats it.
            if (element->hasAllConstantIndices() &&
                llvm::none_of(step->users(), llvm::IsaPred<llvm::PHINode>)) {
                continue;
            }
        }
        if (!is_wefts(*step) || outlined_callee(*step) != nullptr) {
            return false;
        }
        trusted = true;
    }
    return trusted;
}

bool TrustAnalysis::is_trusted(const llvm::Instruction& instruction) {
    if (!is_algorithm_ && !has_ray_query_) {
        return false;
    }
    if (const llvm::Value* pointer = accessed_pointer(instruction)) {
        return has_trusted_address(pointer);
    }
    // An operator such as `std::divides` is the user's choice, though none of its code is theirs.
    return is_wefts(instruction) && !(divides(instruction) && author_of(instruction).is_foreign);
}

}  // namespace weft::detail::frontend
