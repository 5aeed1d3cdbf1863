#include "compiler/passes/matrices/planning/schedule.hpp"

#include "compiler/passes/matrices/planning/lookahead.hpp"

namespace weft::detail::ir {
namespace {

/// Follows the running products through one iteration after another.
class Simulation {
public:
    Simulation(const Kernel& kernel, const MatrixPlan& plan, const MatrixStorage& storage,
               Value loop, ProductSchedule& schedule)
        : kernel_(kernel), plan_(plan), storage_(storage), loop_(loop), schedule_(schedule) {}

    void iterate() {
        schedule_.waits.clear();
        for (RunningProduct& running : running_) {
            running.is_from_last_iteration = true;
        }
        for_statements(kernel_, ends_, loop_, [&](Value begin, Value end) {
            if (is_exit(kernel_, ends_, begin)) {
                // Only sums that grow in place may be handed to the next iteration while they run.
                // Others would be copied, for which the assembler makes every product wait.
                wait_for_last(begin, [&](const auto& running) {
                    return starts_from_zero(kernel_, running.product);
                });
                schedule_.waits.push_back({begin + 1, 0, running_});
            } else if (can_run_on(begin)) {
                start(begin);
            } else if (const MatrixStorage::Use& use = storage_.uses[begin]; use.is_move) {
                wait_for_last(begin,
                              [&](const auto& running) { return running.sums == use.arrays[1]; });
                for (RunningProduct& running : running_) {
                    running.sums = running.sums == use.arrays[0] ? use.arrays[1] : running.sums;
                }
            } else {
                wait_for_last(begin,
                              [&](const auto& running) { return disturbs(begin, end, running); });
            }
        });
    }

private:
    /// Its factors must stay where they are: in the ring, or in tile memory from before the loop.
    /// One from slots is packed into registers of its own.
    bool can_run_on(Value product) const {
        const auto stays = [&](Value factor) {
            while (plan_.staged.contains(factor) && kernel_.code[factor].op != Op::matrix_load) {
                factor = kernel_.code[factor].operands[0];
            }
            return plan_.staged.contains(factor) && (factor < loop_ || plan_.is_in_ring(factor));
        };
        const auto [a, b, c, unused] = kernel_.code[product].operands;
        return plan_.by_wgmma.contains(product) && stays(b) &&
               (plan_.staged.contains(a) ? stays(a)
                                         : plan_.feeds_from_slots(plan_.types.values[a].value()));
    }

    bool disturbs(Value begin, Value end, const RunningProduct& running) const {
        int loops = 0;
        for (Value i = begin; i < end; ++i) {
            const Op op = kernel_.code[i].op;
            loops += (op == Op::loop ? 1 : 0) - (op == Op::end_loop ? 1 : 0);
            if ((op == Op::break_ && loops == 0) || plan_.on_units.contains(i) ||
                std::ranges::count(storage_.uses[i].arrays, running.sums) != 0) {
                return true;
            }
        }
        return false;
    }

    void start(Value product) {
        const std::uint32_t sums = storage_.of_value[product];
        const std::uint32_t addend = storage_.of_value[kernel_.code[product].operands[2]];
        // The units themselves keep products on the same sums in order.
        const bool follows = addend == sums && !starts_from_zero(kernel_, product);
        // Its last instance may still be reading the registers that it now packs again.
        const bool packs = !plan_.staged.contains(kernel_.code[product].operands[0]);
        wait_for_last(product, [&](const RunningProduct& running) {
            return (packs && running.product == product) ||
                   (!follows && (running.sums == sums || running.sums == addend));
        });
        schedule_.left_running.insert(product);
        if (std::ranges::count(running_, sums, &RunningProduct::sums) != 0) {
            schedule_.chained.insert(product);
        }
        running_.push_back({product, sums});
        // The last iteration's instance has factors to give back.
        wait_for_last(product + 1, [&](const RunningProduct& running) {
            return running.product == product && running.is_from_last_iteration;
        });
    }

    /// Waits for the last product that `is_needed`, and so for all before it.
    void wait_for_last(Value place, const std::function<bool(const RunningProduct&)>& is_needed) {
        auto rest = std::find_if(running_.rbegin(), running_.rend(), is_needed).base();
        // The assembler can't count products across the end of a loop. If sums that have come that
        // way are read while others run, it makes every product wait for the last.
        const auto is_read_late = [&](const RunningProduct& ended) {
            return ended.is_from_last_iteration &&
                   std::none_of(rest, running_.end(),
                                [&](const auto& later) { return later.sums == ended.sums; });
        };
        rest = std::any_of(running_.begin(), rest, is_read_late) ? running_.end() : rest;
        if (rest != running_.begin()) {
            ProductWait wait{
                place, static_cast<unsigned>(running_.end() - rest), {running_.begin(), rest}};
            running_.erase(running_.begin(), rest);
            for (RunningProduct& ended : wait.ended) {
                ended.is_overtaken =
                    std::ranges::count(running_, ended.sums, &RunningProduct::sums) != 0;
            }
            schedule_.waits.push_back(std::move(wait));
        }
    }

    const Kernel& kernel_;
    const MatrixPlan& plan_;
    const MatrixStorage& storage_;
    Value loop_;
    ProductSchedule& schedule_;
    std::vector<std::size_t> ends_ = match_blocks(kernel_.code);
    std::vector<RunningProduct> running_;
};

}  // namespace

ProductSchedule::ProductSchedule(const Kernel& kernel, const MatrixPlan& plan,
                                 const MatrixStorage& storage, Value loop) {
    // No product outlives its next instance, so the second iteration is like all later ones. Its
    // waits do no harm in the first.
    Simulation simulation(kernel, plan, storage, loop, *this);
    simulation.iterate();
    simulation.iterate();
}

}  // namespace weft::detail::ir
