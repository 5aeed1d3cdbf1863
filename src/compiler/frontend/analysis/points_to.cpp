#include "compiler/frontend/analysis/points_to.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"

namespace weft::detail::frontend {
namespace {

/// Adds the objects that a constant, or the pointers inside it, point into.
void add_constant(PointsToSet& pointees, const llvm::Constant& constant) {
    if (llvm::isa<llvm::GlobalValue>(constant)) {
        pointees.objects.insert(&constant);
    } else if (constant.isNullValue()) {
        pointees.null = true;
    } else if (llvm::Operator::getOpcode(&constant) == llvm::Instruction::IntToPtr) {
        pointees.host = true;
    } else if (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(&constant)) {
        add_constant(pointees, *llvm::cast<llvm::Constant>(element->getPointerOperand()));
    } else {
        for (const llvm::Value* operand : constant.operand_values()) {
            if (const auto* inner = llvm::dyn_cast<llvm::Constant>(operand)) {
                add_constant(pointees, *inner);
            }
        }
    }
}

const llvm::Constant* initializer_of(const llvm::Value* object) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
    return global != nullptr && global->hasInitializer() ? global->getInitializer() : nullptr;
}

}  // namespace

bool is_pointer_difference(const llvm::Value& value) {
    return llvm::Operator::getOpcode(&value) == llvm::Instruction::Sub &&
           llvm::all_of(llvm::cast<llvm::User>(value).operand_values(),
                        llvm::IsaPred<llvm::PtrToIntInst>);
}

bool is_only_subtracted(const llvm::Value& cast) {
    return llvm::all_of(cast.users(),
                        [](const auto* user) { return is_pointer_difference(*user); });
}

bool PointsToSet::merge(const PointsToSet& other) {
    const bool grew =
        (other.null && !null) || (other.host && !host) || (other.from_bytes && !from_bytes);
    null |= other.null;
    host |= other.host;
    from_bytes |= other.from_bytes;
    return objects.set_union(other.objects) || grew;
}

PointsToAnalysis::PointsToAnalysis(llvm::ArrayRef<llvm::Function*> functions) {
    // Callers come first, since most pointers travel down.
    std::vector<const llvm::Instruction*> code;
    for (const llvm::Function* function : llvm::reverse(functions)) {
        llvm::append_range(code, llvm::make_pointer_range(llvm::instructions(function)));
    }
    bool rebuilds = false;
    for (bool changed = true; changed;) {
        changed = false;
        for (const llvm::Instruction& instruction : llvm::make_pointee_range(code)) {
            changed |= pass_pointers(instruction);
            if (instruction.getType()->isPointerTy()) {
                const PointsToSet derived = derive(instruction);
                changed |= known_[&instruction].merge(derived);
                rebuilds |= derived.from_bytes;
            }
        }
    }
    bool stores_pointer = false;
    bool makes_integer = false;
    for (const llvm::Instruction& instruction : llvm::make_pointee_range(code)) {
        note_escapes(instruction);
        stores_pointer |= llvm::isa<llvm::StoreInst>(instruction) &&
                          instruction.getOperand(0)->getType()->isPointerTy();
        if (llvm::isa<llvm::PtrToIntInst>(instruction) && !is_only_subtracted(instruction)) {
            makes_integer = true;
            tags_integers_ |= rebuilds && may_become_pointer(instruction);
        }
    }
    // A stored pointer keeps its tag, and may be loaded as an integer.
    tags_integers_ |= stores_pointer && makes_integer;
    // If a constant table escapes, so does all that it points to, since its pointers can be copied
    // out as plain bytes.
    // NOLINTNEXTLINE(modernize-loop-convert): the set grows as it is walked.
    for (std::size_t i = 0; i < escaped_.objects.size(); ++i) {
        if (const llvm::Constant* contents = initializer_of(escaped_.objects[i])) {
            add_constant(escaped_, *contents);
        }
    }
}

bool PointsToAnalysis::pass_pointers(const llvm::Instruction& instruction) {
    bool changed = false;
    const auto pass = [&](const llvm::Value* given, const llvm::Value& receiver) {
        if (given->getType()->isPointerTy()) {
            const PointsToSet passed = pointees(given);
            changed |= known_[&receiver].merge(passed);
        }
    };
    if (const llvm::Function* callee = outlined_callee(instruction)) {
        for (const llvm::Argument& parameter : callee->args()) {
            pass(instruction.getOperand(parameter.getArgNo()), parameter);
        }
    } else if (llvm::isa<llvm::ReturnInst>(instruction) && instruction.getNumOperands() == 1) {
        pass(instruction.getOperand(0), result_of(*instruction.getFunction()));
    }
    return changed;
}

PointsToSet PointsToAnalysis::pointees(const llvm::Value* pointer) const {
    PointsToSet found = known_.lookup(pointer);
    if (const auto* constant = llvm::dyn_cast<llvm::Constant>(pointer)) {
        add_constant(found, *constant);
    }
    return found;
}

bool PointsToAnalysis::may_become_pointer(const llvm::Value& integer) const {
    llvm::SmallPtrSet<const llvm::Value*, 8> seen;
    llvm::SmallVector<const llvm::Value*> work{&integer};
    while (!work.empty()) {
        for (const llvm::User* user : work.pop_back_val()->users()) {
            if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
                const PointsToSet into = pointees(store->getPointerOperand());
                if (into.from_bytes || !llvm::all_of(into.objects, is_buffer)) {
                    return true;
                }
            } else if (llvm::isa<llvm::IntToPtrInst, llvm::ReturnInst>(user) ||
                       outlined_callee(*user) != nullptr) {
                return true;
            } else if (!llvm::isa<llvm::ICmpInst, llvm::GetElementPtrInst>(user) &&
                       !is_pointer_difference(*user) && seen.insert(user).second) {
                work.push_back(user);
            }
        }
    }
    return false;
}

PointsToSet PointsToAnalysis::loaded_from(const llvm::Value* address) const {
    const PointsToSet sources = pointees(address);
    PointsToSet loaded{.host = sources.host, .from_bytes = sources.from_bytes};
    for (const llvm::Value* object : sources.objects) {
        if (const llvm::Constant* contents = initializer_of(object)) {
            // Marked as possibly null, so that it keeps the tag that it has in the table.
            loaded.null = true;
            add_constant(loaded, *contents);
        } else {
            const bool on_device = llvm::isa<llvm::AllocaInst>(object) || is_tile_memory(*object);
            (on_device ? loaded.from_bytes : loaded.host) = true;
        }
    }
    return loaded;
}

PointsToSet PointsToAnalysis::derive(const llvm::Instruction& instruction) const {
    if (const llvm::Function* callee = outlined_callee(instruction)) {
        return pointees(&result_of(*callee));
    }
    PointsToSet derived;
    switch (instruction.getOpcode()) {
    case llvm::Instruction::Alloca:
    case llvm::Instruction::Call: derived.objects.insert(&instruction); break;
    case llvm::Instruction::Load: return loaded_from(instruction.getOperand(0));
    case llvm::Instruction::GetElementPtr:
    case llvm::Instruction::AddrSpaceCast:
    case llvm::Instruction::Freeze:
    case llvm::Instruction::Select:
    case llvm::Instruction::PHI:
        for (const llvm::Value* operand : instruction.operand_values()) {
            if (operand->getType()->isPointerTy()) {
                derived.merge(pointees(operand));
            }
        }
        break;
    default: derived.from_bytes = true;
    }
    return derived;
}

void PointsToAnalysis::note_escapes(const llvm::Instruction& instruction) {
    if (llvm::isa<llvm::LoadInst>(instruction)) {
        for (const llvm::Value* object : pointees(instruction.getOperand(0)).objects) {
            if (const llvm::Constant* contents = initializer_of(object)) {
                add_constant(escaped_, *contents);
            }
        }
    }
    // A function may return a constant struct that holds pointers, as a `string_view` does.
    if (llvm::isa<llvm::ReturnInst, llvm::PHINode, llvm::SelectInst, llvm::InsertValueInst>(
            instruction)) {
        for (const llvm::Value* operand : instruction.operand_values()) {
            if (const auto* record = llvm::dyn_cast<llvm::ConstantAggregate>(operand)) {
                add_constant(escaped_, *record);
            }
        }
    }
    const bool stores = llvm::isa<llvm::StoreInst>(instruction);
    if (stores || llvm::isa<llvm::PtrToIntInst, llvm::InsertValueInst, llvm::InsertElementInst>(
                      instruction)) {
        for (const llvm::Value* operand :
             llvm::drop_end(instruction.operand_values(), stores ? 1 : 0)) {
            if (operand->getType()->isPointerTy()) {
                escaped_.merge(pointees(operand));
            }
        }
    }
}

}  // namespace weft::detail::frontend
