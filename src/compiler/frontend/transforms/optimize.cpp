#include "compiler/frontend/transforms/optimize.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IR/ValueMap.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <set>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/analysis/points_to.hpp"
#include "compiler/frontend/captures/links.hpp"
#include "compiler/frontend/transforms/calls/devirtualize.hpp"
#include "compiler/frontend/transforms/calls/inlining_plan.hpp"
#include "compiler/frontend/transforms/faults.hpp"
#include "compiler/frontend/transforms/library_calls.hpp"
#include "compiler/frontend/transforms/long_double.hpp"
#include "compiler/frontend/transforms/run_passes.hpp"
#include "compiler/frontend/transforms/undefined_behavior.hpp"
#include "compiler/frontend/transforms/volatile_accesses.hpp"

namespace weft::detail::frontend {
namespace {

// This is shorter than `default<O2>`, which would leave vectors, switches and 65-bit trip counts.
// Drivers vectorise for their own hardware anyway. `memcpyopt` is left out because it would undo
// `replace_library_calls` in every round.
#define WEFT_SIMPLIFY \
    "find-overruns,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg"

constexpr const char* main_passes = WEFT_SIMPLIFY
    ",sccp,loop-mssa(loop-rotate,licm),simplifycfg,instrument-table-reads,"
    "loop(indvars,loop-deletion,loop-unroll-full),find-overruns,sroa,gvn,dse," WEFT_SIMPLIFY;

constexpr const char* final_passes =
    "lower-constant-intrinsics,scalarize-all," WEFT_SIMPLIFY ",adce";

/// A recursion counts as bounded if it ends within this many levels and instructions.
constexpr unsigned max_rounds = 64;
constexpr unsigned max_recursive_instructions = 10'000;

/// LLVM drops the source line of an access that it moves out of a loop or merges with another. That
/// suits a debugger, but a report of a bad access needs the line. So this runs `passes`, and then
/// gives each load or store without a line that of an access from before: through the same pointer,
/// or else to the same object.
void run_keeping_lines(llvm::Function& function, llvm::StringRef passes) {
    // Each access is recorded under its pointer and under its underlying objects. A `ValueMap`
    // follows its keys when the optimiser replaces them.
    using Lines = llvm::ValueMap<const llvm::Value*, llvm::DebugLoc>;
    Lines reads;
    Lines writes;
    const auto for_each_access = [&](bool with_line, auto visit) {
        for (llvm::Instruction& access : llvm::instructions(function)) {
            const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
            const bool has_line = access.getDebugLoc() && access.getDebugLoc().getLine() != 0;
            if (pointer != nullptr && has_line == with_line) {
                visit(access, llvm::isa<llvm::LoadInst>(access) ? reads : writes, pointer);
            }
        }
    };
    for_each_access(true, [](llvm::Instruction& access, Lines& lines, const llvm::Value* pointer) {
        lines.insert({pointer, access.getDebugLoc()});
        llvm::SmallVector<const llvm::Value*> objects;
        llvm::getUnderlyingObjects(pointer, objects);
        for (const llvm::Value* object : objects) {
            lines.insert({object, access.getDebugLoc()});
        }
    });
    run_passes(function, passes);
    for_each_access(false, [](llvm::Instruction& access, Lines& lines, const llvm::Value* pointer) {
        const llvm::DebugLoc exact = lines.lookup(pointer);
        access.setDebugLoc(exact ? exact : lines.lookup(llvm::getUnderlyingObject(pointer)));
    });
}

bool is_recursive(const llvm::Function& function) {
    return llvm::any_of(function.users(), [&](const llvm::User* user) {
        const auto* site = llvm::dyn_cast<llvm::CallBase>(user);
        return site != nullptr && site->getFunction() == &function;
    });
}

/// For a range wider than its engine's, libstdc++'s `uniform_int_distribution` recurses once for
/// each further draw. Nothing in the code bounds that, but four draws of 16 bits fill any range.
bool is_wide_draw(const llvm::CallBase& call) {
    const llvm::Function& callee = *call.getCalledFunction();
    return callee.getName().starts_with("_ZNSt24uniform_int_distribution") && is_recursive(callee);
}

constexpr int max_further_draws = 3;

/// What is known at a call: the callee, and the arguments that are constants or fixed offsets
/// into local variables.
using CallContext = std::vector<std::pair<const llvm::Value*, std::int64_t>>;

CallContext context_of(const llvm::CallBase& call) {
    CallContext known;
    for (const llvm::Value* operand : call.operand_values()) {
        llvm::APInt offset(64, 0);
        const llvm::Value* base = operand->stripAndAccumulateConstantOffsets(
            call.getModule()->getDataLayout(), offset, true);
        if (llvm::isa<llvm::Constant, llvm::AllocaInst>(base)) {
            known.emplace_back(base, offset.getSExtValue());
        }
    }
    return known;
}

/// Inlines one level of the calls that `always-inline` left, and returns whether it did any.
/// `inlined` collects the contexts of the recursive ones.
bool inline_level(llvm::Function& entry, std::set<CallContext>& inlined) {
    const auto has_body = [](const llvm::CallBase& call) {
        const llvm::Function* callee = call.getCalledFunction();
        return callee != nullptr && !callee->isDeclaration() && !callee->isVarArg() &&
               outlined_callee(call) == nullptr;
    };
    const std::set<CallContext> earlier = inlined;
    bool changed = false;
    for (llvm::CallBase* call : find_all<llvm::CallBase>(entry, has_body)) {
        if (is_kept(*call->getCalledFunction())) {
            // The next round settles it.
            changed = true;
            continue;
        }
        if (is_wide_draw(*call)) {
            if (recursion_depth(*call) == max_further_draws) {
                fail_instead_of(*call, "the random engine has too few bits for this range");
                return true;
            }
        } else if (is_recursive(*call->getCalledFunction())) {
            // If a level above had the same context, inlining would go on for ever. A constant
            // integer argument is exempt, since it may be a counter that ends the recursion.
            const CallContext known = context_of(*call);
            const bool counts = llvm::any_of(call->args(), llvm::IsaPred<llvm::ConstantInt>);
            if ((earlier.contains(known) && !counts) ||
                entry.getInstructionCount() > max_recursive_instructions) {
                continue;
            }
            inlined.insert(known);
        }
        llvm::InlineFunctionInfo info;
        changed |= llvm::InlineFunction(*call, info).isSuccess();
    }
    return changed;
}

void expand_wide_divisions(llvm::Function& entry) {
    const auto is_wide = [](const llvm::BinaryOperator& operation) {
        return operation.isIntDivRem() && operation.getType()->getScalarSizeInBits() > 64;
    };
    for (llvm::BinaryOperator* operation : find_all<llvm::BinaryOperator>(entry, is_wide)) {
        const bool divides = operation->getOpcode() == llvm::Instruction::UDiv ||
                             operation->getOpcode() == llvm::Instruction::SDiv;
        (divides ? llvm::expandDivision : llvm::expandRemainder)(operation);
    }
}

/// Gives each subtraction of two pointers its own `ptrtoint` casts. A cast that has other uses may
/// be translated with its pointer's tag, and subtracting an untagged address from it would be
/// wrong.
void unshare_pointer_differences(llvm::Function& entry) {
    for (llvm::Instruction* difference :
         find_all<llvm::Instruction>(entry, is_pointer_difference)) {
        for (llvm::Use& operand : difference->operands()) {
            operand = llvm::IRBuilder<>(difference)
                          .Insert(llvm::cast<llvm::Instruction>(operand)->clone());
        }
    }
}

void expand_constant_expressions(llvm::Function& entry) {
    std::vector<llvm::Constant*> globals;
    for (llvm::GlobalValue& global : entry.getParent()->global_values()) {
        globals.push_back(&global);
    }
    llvm::convertUsersOfConstantsToInstructions(globals, &entry);
}

}  // namespace

void optimize(llvm::Function& entry, bool cooperative, CaptureTable* captures,
              llvm::function_ref<void()> settle_calls) {
    const auto resolve = [&](bool (*links)(llvm::Function&, CaptureTable&)) {
        return captures != nullptr && links(entry, *captures);
    };
    std::set<CallContext> inlined;
    for (unsigned round = 0;; ++round) {
        settle_calls();
        drop_private_volatile(entry);
        do {
            run_passes(entry, "find-overruns,sroa,early-cse,sccp");
        } while (resolve(resolve_fixed_links));
        place_faults(entry, cooperative);
        run_keeping_lines(entry, main_passes);
        if (round == max_rounds) {
            break;
        }
        if (inline_level(entry, inlined) || drop_private_volatile(entry) ||
            resolve(resolve_fixed_links) || resolve(resolve_copied_links)) {
            continue;
        }
        // These come last, since the optimiser may remove such calls, or simplify them.
        if (!devirtualize(entry) && !replace_library_calls(entry) && !demote_long_double(entry)) {
            break;
        }
        inline_level(entry, inlined);
    }
    run_keeping_lines(entry, final_passes);
    // The last simplification may have made library calls anew, such as `ldexp` from `exp2`.
    while (replace_library_calls(entry)) {
        inline_level(entry, inlined);
        run_passes(entry, "sroa,instsimplify,simplifycfg");
    }
    if (captures != nullptr) {
        resolve_fixed_links(entry, *captures);
        resolve_chosen_links(entry, *captures);
    }
    make_volatile_atomic(entry);
    expand_wide_divisions(entry);
    run_passes(entry, "lower-switch");
    llvm::EliminateUnreachableBlocks(entry);
    run_passes(entry, "fix-irreducible,loop-simplify");
    expand_constant_expressions(entry);
    unshare_pointer_differences(entry);
}

}  // namespace weft::detail::frontend
