// Control-flow structurisation: turns a control-flow graph into the IR's nested ifs and loops,
// since GLSL has no `goto`.
//
// Blocks are placed along the dominator tree, as in Ramsey, "Beyond Relooper: Recursive Translation
// of Unstructured Control Flow to Structured Control Flow", 2022. A block with one forward edge
// into it goes where it is jumped to. Any other is a follower: it comes after the block that
// dominates it, or after the loop that it leaves.
//
// The IR has no multi-level break, so a jump to a follower sets a selector variable and falls
// through, like the label variable of the Relooper (Zakai, "Emscripten: An LLVM-to-JavaScript
// Compiler", 2011). The follower is guarded by a test of the selector, unless nothing else can
// arrive there. No block is copied, so a barrier stays one barrier.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <vector>

#include "compiler/ir/builder.hpp"

namespace weft::detail::frontend {

/// Emits the instructions of each block, and the assignments to phis on each edge.
class BlockEmitter {
public:
    virtual ~BlockEmitter() = default;

    /// Returns the condition on which the block branches, if it does.
    virtual ir::Value emit_block(const llvm::BasicBlock& block) = 0;
    virtual void emit_edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to) = 0;
};

class Structurizer {
public:
    /// The function's graph must be reducible, and have no `switch`.
    explicit Structurizer(llvm::Function& function);

    /// Whether a value emitted in `definition` is still in scope in `use`.
    bool is_visible(const llvm::BasicBlock* definition, const llvm::BasicBlock* use) const;

    void emit(ir::Builder& builder, BlockEmitter& emitter);

private:
    using Block = const llvm::BasicBlock*;
    /// The blocks that control may be heading for. Null stands for the function's end.
    using Targets = llvm::SmallSetVector<Block, 4>;

    struct BlockPlacement {
        /// The nearest block whose values are in scope in this one.
        Block parent = nullptr;
        /// Whether the block is emitted in place of its only jump, rather than as a follower.
        bool at_jump = false;
        unsigned depth = 0;
        /// How many of the followers around it may need a test of the selector.
        unsigned tests = 0;
        unsigned number = 0;
        std::vector<Block> followers;
        std::vector<Block> after_loop;
        /// The instructions that set the selector to this block, and whether any test needs them.
        std::vector<ir::Value> selections;
        bool tested = false;
    };

    struct OpenLoop {
        const llvm::Loop* loop;
        Targets exits;
    };

    /// Returns false if a loop or the function nests too deeply. That region is then marked as
    /// flat, and placement must be run again.
    bool place_blocks(const std::vector<Block>& order);
    Targets emit_tree(Block block);
    Targets emit_body(Block block);
    Targets emit_followers(const std::vector<Block>& followers, Targets pending);
    Targets emit_jump(Block from, Block to);
    void leave_enclosing_loop(Targets& pending);
    bool leaves_loop(Block target) const;
    ir::Value heads_for(const Targets& wanted, const Targets& pending);

    llvm::Function* function_;
    llvm::DominatorTree dominators_;
    llvm::PostDominatorTree post_dominators_;
    llvm::LoopInfo loops_;
    llvm::DenseMap<Block, BlockPlacement> placements_;
    /// The regions that would nest too deeply: loops, or null for the whole function. Each block of
    /// such a region is a follower of its first block.
    llvm::SmallPtrSet<const llvm::Loop*, 2> flat_;

    ir::Builder* builder_ = nullptr;
    BlockEmitter* emitter_ = nullptr;
    ir::Variable selector_ = 0;
    std::vector<OpenLoop> open_loops_;
};

}  // namespace weft::detail::frontend
