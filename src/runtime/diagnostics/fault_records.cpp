#include "runtime/diagnostics/fault_records.hpp"

#include <algorithm>

#include "compiler/ir/report.hpp"
#include "support/errors.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t records_per_page = 1024;

/// The device may write it at any time.
volatile std::uint32_t& word_of(const Memory& alarm) {
    return *reinterpret_cast<volatile std::uint32_t*>(alarm.host);
}

}  // namespace

FaultRecords::Pool& FaultRecords::pool_of(StreamState& stream) {
    pools_.resize(std::max(pools_.size(), stream.index + 1));
    Pool& pool = pools_[stream.index];
    if (!pool.mapped_alarm && !pool.unseen_alarm) {
        pool.mapped_alarm = backend_.allocate(ir::alarm_bytes, Placement::mapped);
        if (pool.mapped_alarm) {
            word_of(*pool.mapped_alarm) = 0;
        } else {
            Buffer unseen = memory_.allocate(ir::alarm_bytes);
            // The block's last user may still be running.
            scheduler_.wait(access_to(unseen.range(), true));
            pool.unseen_alarm = std::move(unseen);
        }
    }
    return pool;
}

void FaultRecords::add_page(StreamState& stream, Pool& pool) {
    pool.free.reserve((pool.pages.size() + 1) * records_per_page);
    Buffer page = memory_.allocate(records_per_page * sizeof(ir::FaultRecord));
    const BufferRange all = page.range();
    scheduler_.order(stream, memory_.zero(stream, all));
    pool.pages.push_back(std::move(page));
    for (std::size_t i = records_per_page; i-- > 0;) {
        pool.free.push_back(part(all, i * sizeof(ir::FaultRecord), sizeof(ir::FaultRecord)));
    }
}

FaultChannel FaultRecords::take(StreamState& stream) {
    Pool& pool = pool_of(stream);
    if (pool.free.empty()) {
        add_page(stream, pool);
    }
    const FaultChannel channel{pool.free.back(), pool.alarm(), alarms_};
    pool.free.pop_back();
    return channel;
}

void FaultRecords::give_back(StreamState& stream, const BufferRange& record,
                             bool was_written) noexcept {
    const auto zero = [&] { scheduler_.wait(memory_.zero(memory_.stream(), record)); };
    // One that can't be zeroed is never used again.
    if (!was_written || best_effort(zero)) {
        pools_[stream.index].free.push_back(record);
    }
}

// A running kernel may set an alarm between the look and the reset. Its channel is older than this
// look, so the count still differs from its `alarms_before`.
std::uint64_t FaultRecords::count_alarms() {
    bool is_set = false;
    for (const Pool& pool : pools_) {
        if (pool.mapped_alarm && word_of(*pool.mapped_alarm) != 0) {
            word_of(*pool.mapped_alarm) = 0;
            is_set = true;
        }
        is_set |= pool.unseen_alarm.has_value();
    }
    return is_set ? ++alarms_ : alarms_;
}

}  // namespace weft::detail
