// Keeps one thread's operation from meeting another's half done.
#include <algorithm>
#include <utility>

#include "runtime/lock_scope.hpp"
#include "runtime/scheduler.hpp"

namespace weft::detail {
namespace {

constinit thread_local unsigned claims_held = 0;

bool any_conflict(std::span<const Access> these, std::span<const Access> those) {
    return std::ranges::any_of(these, [&](const Access& one) {
        return std::ranges::any_of(those, [&](const Access& other) {
            return one.storage == other.storage && one.footprint.conflicts_with(other.footprint);
        });
    });
}

}  // namespace

void Scheduler::wait_for_claims(std::unique_lock<std::mutex>& lock, Claim* const& latest,
                                std::span<const Access> accesses) {
    ++waiting_for_claims_;
    claim_ended_.wait(lock, [&] {
        const Claim* claim = latest;
        while (claim != nullptr && !any_conflict(claim->accesses_, accesses)) {
            claim = claim->earlier_;
        }
        return claim == nullptr;
    });
    --waiting_for_claims_;
}

Scheduler::Claim::Claim(Scheduler& scheduler, std::span<const Access> accesses)
    : scheduler_(scheduler), accesses_(accesses) {
    LockScope::enter();
    ++claims_held;
    std::unique_lock lock(scheduler.mutex_);
    earlier_ = std::exchange(scheduler.latest_claim_, this);
    if (earlier_ != nullptr && !is_nested()) {
        scheduler.wait_for_claims(lock, earlier_, accesses);
    }
}

bool Scheduler::Claim::is_nested() const {
    const Claim* claim = earlier_;
    while (claim != nullptr && claim->thread_ != thread_) {
        claim = claim->earlier_;
    }
    return claim != nullptr;
}

Scheduler::Claim::~Claim() {
    {
        const std::scoped_lock lock(scheduler_.mutex_);
        Claim** link = &scheduler_.latest_claim_;
        while (*link != this) {
            link = &(*link)->earlier_;
        }
        *link = earlier_;
        if (scheduler_.waiting_for_claims_ != 0) {
            scheduler_.claim_ended_.notify_all();
        }
    }
    --claims_held;
    LockScope::leave();
}

bool Scheduler::Claim::is_held_by_this_thread() { return claims_held != 0; }

}  // namespace weft::detail
