#include "compiler/frontend/captures/links.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <numeric>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/analysis/points_to.hpp"

namespace weft::detail::frontend {
namespace {

constexpr std::uint64_t pointer_bytes = 8;
/// A read that may mean more links than this is left as it is, and so is refused.
constexpr std::size_t max_choices = 256;

/// Where a link, or any other pointer, holds its address.
std::uint64_t pointer_offset(const Leaf& leaf) {
    return leaf.offset + (leaf.type->handle ? leaf.type->handle->pointer_offset : 0);
}

llvm::Value* target_of(std::uint32_t object, const Leaf& link, llvm::Instruction& user,
                       CaptureTable& captures) {
    return captures.address_of(captures.follow(object, link, user), *user.getFunction());
}

/// The links whose addresses lie in `size` bytes from `place` on.
std::vector<Leaf> links_in(const HostPlace& place, std::uint64_t size,
                           const CaptureTable& captures) {
    std::vector<Leaf> links;
    const auto begin = static_cast<std::uint64_t>(place.offset);
    for_each_leaf(captures.entries()[place.object].whole, begin, begin + size, Leaves::pointers,
                  [&](const Leaf& leaf) {
                      if (leaf.is_link() && pointer_offset(leaf) >= begin &&
                          pointer_offset(leaf) + pointer_bytes <= begin + size) {
                          links.push_back(leaf);
                      }
                  });
    return links;
}

/// What a read of 8 bytes gives, if they are a link or the length of a `Vec`. Otherwise null.
llvm::Value* resolve_word(llvm::LoadInst& load, const HostPlace& place, CaptureTable& captures) {
    const std::optional<Leaf> leaf = leaf_at(captures.entries()[place.object].whole, place.offset);
    if (!leaf || !leaf->is_link()) {
        return nullptr;
    }
    llvm::IRBuilder<> builder(&load);
    const auto offset = static_cast<std::uint64_t>(place.offset);
    if (pointer_offset(*leaf) == offset) {
        return builder.CreateBitOrPointerCast(target_of(place.object, *leaf, load, captures),
                                              load.getType());
    }
    const std::optional<HandleType>& handle = leaf->type->handle;
    if (!handle || handle->length_offset != offset - leaf->offset ||
        load.getType()->isPointerTy()) {
        return nullptr;
    }
    // The bytes themselves would do, but the guards can reason only about the buffer's count.
    llvm::Value* count = count_of(builder, captures.follow(place.object, *leaf, load));
    return builder.CreateMul(count, builder.getInt64(handle->size), "", true, true);
}

bool resolve_tile_memory(llvm::Function& entry, CaptureTable& captures) {
    const auto calls = find_all<llvm::CallInst>(entry, [](const llvm::CallInst& call) {
        return callee_name(call) == "weft_intrinsic_tile_memory" &&
               llvm::all_of(call.args(), llvm::IsaPred<llvm::ConstantInt>);
    });
    for (llvm::CallInst* call : calls) {
        const auto number = [&](unsigned i) {
            return llvm::cast<llvm::ConstantInt>(call->getArgOperand(i))->getZExtValue();
        };
        const Parameter parameter{Binding::tile_memory, true, static_cast<std::uint32_t>(number(2)),
                                  static_cast<std::uint32_t>(number(3))};
        call->replaceAllUsesWith(
            captures.address_of(captures.tile_memory(number(0), number(1), parameter), entry));
        call->eraseFromParent();
    }
    return !calls.empty();
}

/// A loop over an array of handles is far faster unrolled, where each read is at a fixed place.
void unroll_loops_around(llvm::Function& entry, llvm::ArrayRef<llvm::Instruction*> addresses) {
    const llvm::DominatorTree dominators(entry);
    const llvm::LoopInfo loops(dominators);
    for (const llvm::Instruction* address : addresses) {
        if (llvm::Loop* loop = loops.getLoopFor(address->getParent())) {
            llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
        }
    }
}

/// The places that a pointer may be at: each of `starts`, plus any multiple of `step`.
struct Spread {
    std::vector<HostPlace> starts;
    std::int64_t step = 0;
};

/// What the constant indices add to a pointer. The strides of the others go into `step`.
std::int64_t fixed_part(const llvm::GEPOperator& element, const llvm::DataLayout& layout,
                        std::int64_t& step) {
    std::int64_t offset = 0;
    for (auto at = llvm::gep_type_begin(element); at != llvm::gep_type_end(element); ++at) {
        const auto* index = llvm::dyn_cast<llvm::ConstantInt>(at.getOperand());
        if (llvm::StructType* record = at.getStructTypeOrNull()) {
            offset += layout.getStructLayout(record)->getElementOffset(index->getZExtValue());
        } else if (const std::int64_t stride = at.getSequentialElementStride(layout); index) {
            offset += index->getSExtValue() * stride;
        } else {
            step = std::gcd(step, stride);
        }
    }
    return offset;
}

Spread spread_of(const llvm::Value& address, const CaptureTable& captures,
                 const llvm::DataLayout& layout) {
    Spread spread;
    llvm::DenseMap<const llvm::Value*, std::int64_t> seen;
    std::vector<std::pair<const llvm::Value*, std::int64_t>> work{{&address, 0}};
    while (!work.empty()) {
        const auto [value, offset] = work.back();
        work.pop_back();
        const auto* choice = llvm::dyn_cast<llvm::Instruction>(value);
        if (const auto object = captures.object_number(*value)) {
            spread.starts.push_back({*object, offset});
        } else if (const auto [earlier, is_new] = seen.try_emplace(value, offset); !is_new) {
            spread.step = std::gcd(spread.step, offset - earlier->second);
        } else if (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(value)) {
            work.emplace_back(element->getPointerOperand(),
                              offset + fixed_part(*element, layout, spread.step));
        } else if (choice != nullptr && !llvm::isa<llvm::LoadInst, llvm::CallInst>(choice)) {
            for (const llvm::Value* operand : choice->operand_values()) {
                if (operand->getType()->isPointerTy()) {
                    work.emplace_back(operand, offset);
                }
            }
        }
    }
    return spread;
}

using Choices = std::vector<std::pair<std::uint32_t, Leaf>>;

/// Adds the pointers that a read may mean. An index is taken to stay within its array.
void add_choices(Choices& choices, const HostPlace& start, std::int64_t step,
                 const CaptureTable& captures) {
    const Leaf& whole = captures.entries()[start.object].whole;
    const std::optional<Leaf> first = leaf_at(whole, start.offset);
    const bool starts_in_array =
        first && first->array && std::cmp_equal(pointer_offset(*first), start.offset);
    for_each_leaf(whole, 0, whole.type->size / 8, Leaves::pointers, [&](const Leaf& leaf) {
        const auto distance = static_cast<std::int64_t>(pointer_offset(leaf)) - start.offset;
        if ((step == 0 ? distance : distance % step) == 0 &&
            (!starts_in_array || leaf.array == first->array)) {
            choices.emplace_back(start.object, leaf);
        }
    });
}

Choices choices_of(const llvm::LoadInst& load, const PointsToAnalysis& pointers,
                   const CaptureTable& captures) {
    Choices choices;
    const Spread spread = spread_of(*load.getPointerOperand(), captures, load.getDataLayout());
    for (const HostPlace& start : spread.starts) {
        add_choices(choices, start, spread.step, captures);
    }
    // Another pointer of the host's has no stand-in.
    if (!llvm::all_of(choices, [](const auto& choice) { return choice.second.is_link(); })) {
        return {};
    }
    if (pointers.pointees(load.getPointerOperand()).from_bytes) {
        for (const llvm::Value* object : pointers.escaped().objects) {
            if (const auto number = captures.object_number(*object)) {
                const std::uint64_t size = captures.entries()[*number].parameter.size;
                for (const Leaf& link : links_in({*number, 0}, size, captures)) {
                    choices.emplace_back(*number, link);
                }
            }
        }
    }
    return choices;
}

/// Returns false if the read means no link.
bool resolve_choice(llvm::LoadInst& load, const PointsToAnalysis& pointers,
                    CaptureTable& captures) {
    const Choices choices = choices_of(load, pointers, captures);
    if (choices.empty() || choices.size() > max_choices) {
        return false;
    }
    const PointsToSet from = pointers.pointees(load.getPointerOperand());
    PointsToSet all = from;
    all.merge(pointers.escaped());
    const auto is_hosts = [&](const llvm::Value* object) {
        return captures.object_number(*object).has_value();
    };
    llvm::IRBuilder<> builder(&load);
    llvm::Value* chosen = llvm::Constant::getNullValue(load.getType());
    if (from.host || from.from_bytes || !llvm::all_of(from.objects, is_hosts)) {
        chosen = builder.Insert(load.clone());
        llvm::cast<llvm::Instruction>(chosen)->setMetadata(
            "weft.resolved", llvm::MDNode::get(load.getContext(), {}));
    }
    const llvm::FunctionCallee points_at = load.getModule()->getOrInsertFunction(
        "weft_intrinsic_points_at", builder.getInt1Ty(), load.getType(), load.getType());
    for (const auto& [number, link] : choices) {
        const llvm::Value* object = *llvm::find_if(all.objects, [&](const llvm::Value* candidate) {
            return captures.object_number(*candidate) == number;
        });
        llvm::Value* place = builder.CreatePtrAdd(const_cast<llvm::Value*>(object),
                                                  builder.getInt64(pointer_offset(link)));
        llvm::Value* is_there = builder.CreateCall(points_at, {load.getPointerOperand(), place});
        chosen = builder.CreateSelect(is_there, target_of(number, link, load, captures), chosen);
    }
    load.replaceAllUsesWith(chosen);
    load.eraseFromParent();
    return true;
}

std::vector<llvm::LoadInst*> loads_in_order(llvm::Function& entry) {
    std::vector<llvm::LoadInst*> loads;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&entry)) {
        for (llvm::Instruction& instruction : *block) {
            if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
                loads.push_back(load);
            }
        }
    }
    return loads;
}

}  // namespace

std::optional<HostPlace> fixed_place(const llvm::Value& pointer, const CaptureTable& captures,
                                     const llvm::DataLayout& layout) {
    llvm::APInt offset(64, 0);
    const auto object =
        captures.object_number(*pointer.stripAndAccumulateConstantOffsets(layout, offset, true));
    return object ? std::optional(HostPlace{*object, offset.getSExtValue()}) : std::nullopt;
}

bool resolve_fixed_links(llvm::Function& entry, CaptureTable& captures) {
    bool changed = resolve_tile_memory(entry, captures);
    std::vector<llvm::Instruction*> varying;
    for (llvm::LoadInst* load : loads_in_order(entry)) {
        llvm::Value* const address = load->getPointerOperand();
        llvm::SmallVector<const llvm::Value*> objects;
        llvm::getUnderlyingObjects(address, objects, nullptr, 0);
        if (!llvm::all_of(objects, [&](auto* object) { return captures.object_number(*object); })) {
            continue;
        }
        // The object isn't marked constant, since LLVM would then delete a write to it in silence.
        load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                          llvm::MDNode::get(entry.getContext(), {}));
        const bool is_pointer = load->getType()->isPointerTy();
        const std::optional<HostPlace> place =
            fixed_place(*address, captures, entry.getDataLayout());
        if (!place && is_pointer && llvm::isa<llvm::Instruction>(address)) {
            varying.push_back(llvm::cast<llvm::Instruction>(address));
        } else if (place && (is_pointer || load->getType()->isIntegerTy(64))) {
            if (llvm::Value* value = resolve_word(*load, *place, captures)) {
                load->replaceAllUsesWith(value);
                load->eraseFromParent();
                changed = true;
            }
        }
    }
    if (!varying.empty() && !changed) {
        unroll_loops_around(entry, varying);
    }
    return changed;
}

bool resolve_copied_links(llvm::Function& entry, CaptureTable& captures) {
    bool changed = false;
    for (auto* copy : find_all<llvm::MemTransferInst>(entry, [](auto& /*any*/) { return true; })) {
        const auto place = fixed_place(*copy->getRawSource(), captures, entry.getDataLayout());
        const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
        const std::vector<Leaf> links = place && length != nullptr
                                            ? links_in(*place, length->getZExtValue(), captures)
                                            : std::vector<Leaf>{};
        if (links.empty()) {
            continue;
        }
        llvm::IRBuilder<> builder(copy);
        std::uint64_t done = 0;
        const auto at = [&](llvm::Value* start) {
            return builder.CreatePtrAdd(start, builder.getInt64(done));
        };
        const auto aligned = [&](llvm::MaybeAlign start) {
            return llvm::commonAlignment(start.valueOrOne(), done);
        };
        const auto copy_until = [&](std::uint64_t end) {
            builder.CreateMemCpy(at(copy->getRawDest()), aligned(copy->getDestAlign()),
                                 at(copy->getRawSource()), aligned(copy->getSourceAlign()),
                                 end - done);
            done = end;
        };
        std::map<std::uint64_t, const Leaf*> ordered;
        for (const Leaf& link : links) {
            ordered.emplace(pointer_offset(link) - place->offset, &link);
        }
        for (const auto& [offset, link] : ordered) {
            copy_until(offset);
            builder.CreateAlignedStore(target_of(place->object, *link, *copy, captures),
                                       at(copy->getRawDest()), aligned(copy->getDestAlign()));
            done += pointer_bytes;
        }
        copy_until(length->getZExtValue());
        copy->eraseFromParent();
        changed = true;
    }
    return changed;
}

void resolve_chosen_links(llvm::Function& entry, CaptureTable& captures) {
    if (!captures.has_objects()) {
        return;
    }
    // One choice may lead to the objects of the next, so the analysis is repeated after each.
    for (bool changed = true; changed;) {
        const PointsToAnalysis pointers(with_callees(entry));
        changed = llvm::any_of(loads_in_order(entry), [&](llvm::LoadInst* load) {
            return load->getType()->isPointerTy() && !load->hasMetadata("weft.resolved") &&
                   resolve_choice(*load, pointers, captures);
        });
    }
}

}  // namespace weft::detail::frontend
