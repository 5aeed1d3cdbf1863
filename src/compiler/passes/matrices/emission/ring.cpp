// The rings that the tile's own threads fill. A barrier in each iteration keeps them in step.
#include "compiler/passes/matrices/emission/ring.hpp"

#include "compiler/passes/matrices/emission/copies.hpp"
#include "compiler/passes/matrices/planning/lookahead.hpp"

namespace weft::detail::ir {
namespace {

class ThreadRing : public Ring {
public:
    ThreadRing(const RingContext& context, Value loop)
        : context_(context), f_(context.f), b_(f_.b), loop_(loop), plan_(f_.plan.rings.at(loop)) {
        for (const Value load : plan_.loads) {
            factors_.emplace(load, allocate_stages(b_, f_.plan.loads.at(load), plan_.stages));
        }
    }

    StagedFactor current(Value load) const override {
        return factors_.at(load).in_stage(b_, stage_);
    }

protected:
    /// What the loads will cover `ahead` iterations from now, as they are stored. It must be asked
    /// before the loop, or at the start of an iteration.
    std::vector<ViewWindow> windows(unsigned ahead) const {
        Lookahead lookahead(b_, context_.source, context_.emitted, loop_, ahead);
        std::vector<ViewWindow> result;
        for (const Value load : plan_.loads) {
            const ViewWindow window(f_, context_.source, context_.source.code[load],
                                    std::ref(lookahead));
            result.push_back(factors_.at(load).is_transposed ? window.transposed() : window);
        }
        return result;
    }

    const RingContext context_;
    FragmentBuilder& f_;
    Builder& b_;
    Value loop_;
    const RingPlan& plan_;
    std::map<Value, StagedFactor> factors_;
    Value stage_ = no_value;
};

/// An iteration writes what the threads hold to its stage, and fetches the next iteration's.
class RegisterRing final : public ThreadRing {
public:
    using ThreadRing::ThreadRing;

    void enter() override {
        for (const Value load : plan_.loads) {
            held_.emplace_back(f_, f_.plan.loads.at(load));
        }
        fetch(windows(0));
        next_stage_ = b_.variable_from(b_.u32(0));
        f_.barrier();
    }

    void begin_iteration() override {
        stage_ = plan_.stages == 1 ? b_.u32(0) : b_.get(next_stage_);
        b_.set(next_stage_, b_.op_with(Op::bit_xor, stage_, 1));
        if (plan_.stages == 1) {
            f_.barrier();
        }
        for (std::size_t i = 0; i < held_.size(); ++i) {
            held_[i].deposit(current(plan_.loads[i]));
        }
        f_.publish_factors();
        fetch(windows(1));
    }

private:
    void fetch(const std::vector<ViewWindow>& from) const {
        for (std::size_t i = 0; i < held_.size(); ++i) {
            held_[i].fetch(from[i]);
        }
    }

    std::vector<HeldShare> held_;
    Variable next_stage_ = 0;
};

/// An iteration waits for its own stage, and starts the copies into the previous iteration's.
class AsynchronousRing final : public ThreadRing {
public:
    using ThreadRing::ThreadRing;

    void enter() override {
        f_.barrier();
        for (unsigned stage = 0; stage < last_; ++stage) {
            start_copies(windows(stage), b_.u32(stage));
        }
        previous_ = b_.variable_from(b_.u32(last_));
    }

    void begin_iteration() override {
        b_.emit({.op = Op::wait_copies, .immediate = last_ - 1});
        // Past this barrier, no thread still reads the previous iteration's stage.
        f_.publish_factors();
        free_ = b_.get(previous_);
        const Value next = b_.op_with(Op::add, free_, 1);
        const Value wraps = b_.op_with(Op::eq, free_, last_);
        stage_ = b_.select(wraps, b_.u32(0), next);
        b_.set(previous_, stage_);
        ahead_ = windows(last_);
        // The threads are idle while a `wgmma` runs, so the copies start then, if they can.
        for_statements(context_.source, match_blocks(context_.source.code), loop_,
                       [&](Value begin, Value /*end*/) {
                           if (!first_product_ && f_.plan.by_wgmma.contains(begin)) {
                               first_product_ = begin;
                           }
                       });
        if (!first_product_) {
            start_copies(ahead_, free_);
        }
    }

    void use_idle_time(Value product) override {
        if (product == first_product_) {
            start_copies(ahead_, free_);
        }
    }

    void leave() override { b_.emit({.op = Op::wait_copies}); }

private:
    void start_copies(const std::vector<ViewWindow>& from, Value stage) const {
        for (std::size_t i = 0; i < from.size(); ++i) {
            start_copy(f_, from[i], factors_.at(plan_.loads[i]).in_stage(b_, stage));
        }
        b_.emit({.op = Op::commit_copies});
    }

    unsigned last_ = plan_.stages - 1;
    Variable previous_ = 0;
    Value free_ = no_value;
    std::vector<ViewWindow> ahead_;
    std::optional<Value> first_product_;
};

}  // namespace

StagedFactor allocate_stages(Builder& b, const StagedLoad& load, unsigned stages) {
    const std::uint32_t root = b.add_root({.kind = RootKind::scratch,
                                           .size = std::uint64_t{stages} * load.shape.bytes(),
                                           .alignment = load.shape.alignment()});
    return {load.shape, root, b.u32(0), load.facts.is_column_major};
}

std::unique_ptr<Ring> make_ring(const RingContext& context, Value loop) {
    if (context.f.plan.rings.at(loop).copy == CopyMethod::through_registers) {
        return std::make_unique<RegisterRing>(context, loop);
    }
    return std::make_unique<AsynchronousRing>(context, loop);
}

}  // namespace weft::detail::ir
