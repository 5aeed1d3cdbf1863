// What a tile's own threads do in a loop that the copy engine feeds. They wait for each stage just
// before they read it, and give it back as soon as the last product that reads it has ended.
#include "compiler/passes/matrices/emission/copy_engine.hpp"
#include "compiler/passes/matrices/emission/matrix_units.hpp"
#include "compiler/passes/matrices/planning/schedule.hpp"

namespace weft::detail::ir {
namespace {

class EngineRing final : public Ring {
public:
    EngineRing(const RingContext& context, Value loop, std::span<const Channel> channels,
               const std::map<Value, StagedFactor>& factors)
        : context_(context),
          b_(context.f.b),
          factors_(factors),
          schedule_(context.source, context.f.plan, context.storage, loop) {
        for (const Channel& channel : channels) {
            readers_.push_back({&channel});
        }
        // Events at one place happen in the order in which they are added.
        for (const ProductWait& wait : schedule_.waits) {
            events_.emplace(wait.place, [this, &wait] { wait_for(wait); });
        }
        for (const Reader& reader : readers_) {
            if (!schedule_.left_running.contains(reader.channel->last_reader)) {
                events_.emplace(reader.channel->last_reader + 1,
                                [this, &reader] { release(reader, reader.stage); });
            }
        }
        for (const Reader& reader : readers_) {
            events_.emplace(reader.channel->first_reader, [this, &reader] {
                const Value full = reader.channel->full(b_, reader.stage);
                b_.emit({.op = Op::wait_barrier, .operands = operands_of(full, reader.parity)});
            });
        }
    }

    void enter() override {
        // The first iteration has no previous stage to give back, and arrives at the spare barrier.
        for (Reader& reader : readers_) {
            reader.last_stage = b_.variable_from(b_.u32(reader.channel->stages));
        }
    }

    void begin_iteration() override {
        for (Reader& reader : readers_) {
            std::tie(reader.stage, reader.parity) = reader.channel->advance(b_);
            reader.previous_stage = b_.get(reader.last_stage);
            b_.set(reader.last_stage, reader.stage);
        }
    }

    void reach(Value instruction) override {
        while (!events_.empty() && events_.begin()->first <= instruction) {
            events_.extract(events_.begin()).mapped()();
        }
    }

    bool waits_for(Value product) const override {
        return schedule_.left_running.contains(product);
    }

    bool chains(Value product) const override { return schedule_.chained.contains(product); }

    StagedFactor current(Value load) const override {
        const auto reader = std::ranges::find_if(readers_, [&](const Reader& one) {
            return std::ranges::count(one.channel->loads, load) != 0;
        });
        return factors_.at(load).in_stage(b_, reader->stage);
    }

private:
    struct Reader {
        const Channel* channel;
        Variable last_stage = 0;
        /// In this iteration.
        Value stage = no_value;
        Value parity = no_value;
        Value previous_stage = no_value;
    };

    void release(const Reader& reader, Value stage) const {
        // A barrier doesn't order the threads' own reads before the copy engine's next writes.
        if (context_.f.plan.by_wgmma != context_.f.plan.on_units) {
            b_.emit({.op = Op::fence_copies});
        }
        b_.emit({.op = Op::arrive, .operands = operands_of(reader.channel->empty(b_, stage))});
    }

    void wait_for(const ProductWait& wait) const {
        std::vector<Fragment> sums;
        for (const RunningProduct& ended : wait.ended) {
            if (!ended.is_overtaken) {
                sums.push_back(context_.fragment(
                    ended.sums, context_.f.plan.types.values[ended.product].value()));
            }
        }
        if (!wait.ended.empty()) {
            wait_for_wgmma(context_.f, wait.pending, sums);
        }
        for (const RunningProduct& ended : wait.ended) {
            for (const Reader& reader : readers_) {
                if (reader.channel->last_reader == ended.product) {
                    release(reader,
                            ended.is_from_last_iteration ? reader.previous_stage : reader.stage);
                }
            }
        }
    }

    const RingContext context_;
    Builder& b_;
    const std::map<Value, StagedFactor>& factors_;
    ProductSchedule schedule_;
    std::vector<Reader> readers_;
    /// What is to be emitted before an instruction.
    std::multimap<Value, std::function<void()>> events_;
};

}  // namespace

std::unique_ptr<Ring> make_engine_ring(const RingContext& context, Value loop,
                                       std::span<const Channel> channels,
                                       const std::map<Value, StagedFactor>& factors) {
    return std::make_unique<EngineRing>(context, loop, channels, factors);
}

}  // namespace weft::detail::ir
