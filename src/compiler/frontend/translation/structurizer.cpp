#include "compiler/frontend/translation/structurizer.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace weft::detail::frontend {
namespace {

using ir::Op;

/// A long chain of early exits would otherwise nest more deeply than drivers' parsers allow.
constexpr unsigned max_depth_in_region = 40;
/// So would a chain of exits that each lie in a branch of their own, as in `if (a) check(b);`.
constexpr unsigned max_tests_in_region = 100;

ir::Unroll unroll_hint(const llvm::Loop& loop) {
    const llvm::TransformationMode mode = llvm::hasUnrollTransformation(&loop);
    if (mode == llvm::TM_ForcedByUser) {
        return ir::Unroll::fully;
    }
    return mode == llvm::TM_SuppressedByUser ? ir::Unroll::never : ir::Unroll::automatic;
}

}  // namespace

Structurizer::Structurizer(llvm::Function& function)
    : function_(&function), dominators_(function), post_dominators_(function), loops_(dominators_) {
    const llvm::ReversePostOrderTraversal<const llvm::Function*> traversal(&function);
    const std::vector<Block> order(traversal.begin(), traversal.end());
    while (!place_blocks(order)) {
    }
}

bool Structurizer::place_blocks(const std::vector<Block>& order) {
    placements_.clear();
    // Filled first, so that references into the map stay valid.
    placements_[nullptr].number = 0;
    for (unsigned number = 1; const Block block : order) {
        placements_[block].number = number++;
    }
    for (const Block block : llvm::drop_begin(order)) {
        BlockPlacement& placement = placements_[block];
        const Block dominator = dominators_.getNode(block)->getIDom()->getBlock();
        const llvm::Loop* left = nullptr;
        const llvm::Loop* region = loops_.getLoopFor(dominator);
        for (; region != nullptr && !region->contains(block); region = region->getParentLoop()) {
            left = region;
        }
        const auto ways_in = llvm::count_if(llvm::predecessors(block), [&](Block predecessor) {
            return !dominators_.dominates(block, predecessor);
        });
        const Block beside = left != nullptr ? left->getHeader() : dominator;
        placement.depth = placements_[beside].depth + 1;
        placement.tests = placements_[beside].tests;
        if (flat_.contains(region)) {
            placement.parent = region != nullptr ? region->getHeader() : order.front();
            placement.depth = placement.tests = 0;
            placements_[placement.parent].followers.push_back(block);
        } else if (left != nullptr) {
            placement.parent = placements_[beside].parent;
            placements_[beside].after_loop.push_back(block);
        } else if (ways_in > 1) {
            placement.parent = dominator;
            --placement.depth;
            placement.tests += post_dominators_.dominates(block, dominator) ? 0 : 1;
            placements_[dominator].followers.push_back(block);
        } else {
            placement.parent = dominator;
            placement.at_jump = true;
        }
        if (placement.depth > max_depth_in_region || placement.tests > max_tests_in_region) {
            flat_.insert(region);
            return false;
        }
    }
    return true;
}

bool Structurizer::is_visible(const llvm::BasicBlock* definition,
                              const llvm::BasicBlock* use) const {
    while (use != nullptr && use != definition) {
        use = placements_.find(use)->second.parent;
    }
    return use != nullptr;
}

void Structurizer::emit(ir::Builder& builder, BlockEmitter& emitter) {
    builder_ = &builder;
    emitter_ = &emitter;
    selector_ = builder.variable(ir::Type::u32);
    emit_tree(&function_->getEntryBlock());
    for (const auto& [block, placement] : placements_) {
        for (const ir::Value selection : placement.selections) {
            if (!placement.tested) {
                builder.kernel().code[selection] = {.op = Op::constant, .type = ir::Type::u32};
            }
        }
    }
}

bool Structurizer::leaves_loop(Block target) const {
    return !open_loops_.empty() &&
           (target == nullptr || !open_loops_.back().loop->contains(target));
}

ir::Value Structurizer::heads_for(const Targets& wanted, const Targets& pending) {
    for (const Block target : pending) {
        placements_[target].tested = true;
    }
    ir::Value any = builder_->boolean(false);
    for (const Block target : wanted) {
        const ir::Value selected =
            builder_->op_with(Op::eq, builder_->get(selector_), placements_[target].number);
        any = builder_->op(Op::bit_or, any, selected);
    }
    return any;
}

Structurizer::Targets Structurizer::emit_tree(Block block) {
    if (!loops_.isLoopHeader(block)) {
        return emit_body(block);
    }
    const llvm::Loop* loop = loops_.getLoopFor(block);
    open_loops_.push_back({loop, {}});
    // Whatever falls off the end of the body is heading for the header.
    builder_->loop([&] { emit_body(block); }, unroll_hint(*loop));
    Targets pending = std::move(open_loops_.back().exits);
    open_loops_.pop_back();
    leave_enclosing_loop(pending);
    return emit_followers(placements_[block].after_loop, std::move(pending));
}

void Structurizer::leave_enclosing_loop(Targets& pending) {
    Targets outside;
    for (const Block target : pending) {
        if (leaves_loop(target)) {
            outside.insert(target);
            open_loops_.back().exits.insert(target);
        }
    }
    if (!outside.empty()) {
        builder_->break_if(heads_for(outside, pending));
        pending.set_subtract(outside);
    }
}

Structurizer::Targets Structurizer::emit_body(Block block) {
    const ir::Value condition = emitter_->emit_block(*block);
    const llvm::Instruction* terminator = block->getTerminator();
    Targets pending;
    const auto jump = [&](unsigned i) {
        const Block to = i < terminator->getNumSuccessors() ? terminator->getSuccessor(i) : nullptr;
        pending.set_union(emit_jump(block, to));
    };
    if (terminator->getNumSuccessors() < 2) {
        jump(0);
    } else if (leaves_loop(terminator->getSuccessor(0))) {
        builder_->when(condition, [&] { jump(0); });
        jump(1);
    } else if (leaves_loop(terminator->getSuccessor(1))) {
        builder_->when(builder_->invert(condition), [&] { jump(1); });
        jump(0);
    } else {
        builder_->branch(condition, [&] { jump(0); }, [&] { jump(1); });
    }
    return emit_followers(placements_[block].followers, std::move(pending));
}

Structurizer::Targets Structurizer::emit_followers(const std::vector<Block>& followers,
                                                   Targets pending) {
    for (const Block follower : followers) {
        if (pending.size() == 1) {
            pending = emit_tree(follower);
            continue;
        }
        Targets wanted;
        wanted.insert(follower);
        const ir::Value arrives = heads_for(wanted, pending);
        pending.remove(follower);
        builder_->when(arrives, [&] { pending.set_union(emit_tree(follower)); });
    }
    return pending;
}

Structurizer::Targets Structurizer::emit_jump(Block from, Block to) {
    if (to != nullptr) {
        emitter_->emit_edge(*from, *to);
        const bool goes_back = dominators_.dominates(to, from);
        if (placements_[to].at_jump && !goes_back) {
            return emit_tree(to);
        }
    }
    builder_->set(selector_, builder_->u32(placements_[to].number));
    placements_[to].selections.push_back(
        static_cast<ir::Value>(builder_->kernel().code.size() - 1));
    Targets pending;
    (leaves_loop(to) ? open_loops_.back().exits : pending).insert(to);
    if (leaves_loop(to)) {
        builder_->emit({.op = Op::break_});
    }
    return pending;
}

}  // namespace weft::detail::frontend
