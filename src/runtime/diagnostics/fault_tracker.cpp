#include "runtime/diagnostics/fault_tracker.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>

#include "compiler/ir/report.hpp"
#include "runtime/memory/storage.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace weft::detail {
namespace {

// The log holds at most twice these, which bounds the memory of a program that never waits.
constexpr std::size_t entries_per_checkpoint = 4096;
constexpr std::size_t accesses_per_checkpoint = 3 * entries_per_checkpoint;

std::string describe(const LaunchInfo& launch, const ThreadFault& fault) {
    const auto& [kernel, space, extents] = launch;
    const Extents position =
        extents == space ? fault.position : ir::unflatten(fault.position[0], space);
    return fmt::format("{}{}{} (kernel {}, {})", fault.location, fault.location.empty() ? "" : ": ",
                       fault.message, kernel->name, ir::describe_thread(position, space));
}

PendingFault decode(const LaunchInfo& launch, const ir::FaultRecord& record, Ticket ticket,
                    const ThreadToken& launcher) {
    const ir::Kernel& kernel = launch.kernel->program->kernel;
    // A stray write of an unchecked kernel can reach the record.
    const ir::Message message = record.message <= kernel.messages.size()
                                    ? kernel.messages[record.message - 1]
                                    : ir::Message{.text = "a write out of bounds"};
    const std::string text =
        describe(launch, {ir::describe_fault(message, record.details[0], record.details[1]),
                          ir::describe_location(kernel, message.location),
                          {record.position[0], record.position[1], record.position[2]}});
    const bool of_kernel = message.kind != ir::MessageKind::device_error;
    return {of_kernel ? std::make_exception_ptr(KernelFault(text))
                      : std::make_exception_ptr(DeviceError(text)),
            ticket, launcher, of_kernel};
}

/// `damage` is one fault, or all of them.
void follow_steps(auto& damage, std::span<const GraphSummary::Step> steps) {
    for (const GraphSummary::Step& step : steps) {
        damage.follow(step.discarded);
        damage.follow(step.accesses);
    }
}

/// Downloads records, with one transfer for all those of a page.
class RecordReader {
public:
    void want(const BufferRange& records) {
        Page& page = pages_[records.storage];
        page.begin = std::min(page.begin, records.offset);
        page.end = std::max(page.end, records.offset + records.bytes);
    }

    void download(InternalMemory& memory) {
        for (auto& [storage, page] : pages_) {
            page.bytes.resize(page.end - page.begin);
            memory.read(page.bytes.data(), {storage, page.begin, page.bytes.size()});
        }
    }

    const std::byte* find(const BufferRange& records) const {
        const Page& page = pages_.at(records.storage);
        return &page.bytes[records.offset - page.begin];
    }

private:
    struct Page {
        std::size_t begin = SIZE_MAX;
        std::size_t end = 0;
        std::vector<std::byte> bytes;
    };

    std::map<Storage*, Page> pages_;
};

}  // namespace

FaultChannel FaultTracker::open_channel(StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    reserve_log();
    return records_.take(stream);
}

const Memory* FaultTracker::alarm(StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    reserve_log();
    return records_.alarm(stream);
}

FaultChannel FaultTracker::open_channel(const BufferRange& records, const Memory* alarm) {
    const std::scoped_lock lock(mutex_);
    return {records, alarm, records_.count_alarms()};
}

void FaultTracker::note_while_active(std::span<const Access> accesses) {
    const std::scoped_lock lock(mutex_);
    log({}, accesses);
}

void FaultTracker::note(const std::shared_ptr<const GraphSummary>& graph) {
    if (active()) {
        const std::scoped_lock lock(mutex_);
        log({.graph = graph}, {});
    }
}

void FaultTracker::watch(LaunchInfo launch, const FaultChannel& channel, Ticket ticket,
                         std::span<const Access> accesses) {
    const std::scoped_lock lock(mutex_);
    log({.watch = Watch{std::move(launch), channel, ticket, this_thread_token()}}, accesses);
}

void FaultTracker::watch(const std::shared_ptr<const GraphSummary>& graph,
                         const FaultChannel& channel, Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    log({.graph = graph, .watch = Watch{{}, channel, ticket, this_thread_token()}}, {});
}

void FaultTracker::settle(Ticket ticket) {
    scheduler_.wait(ticket);
    const std::scoped_lock lock(mutex_);
    inspect_ended();
    resolve();
}

void FaultTracker::add(const LaunchInfo& launch, const ThreadFault& fault, StreamState& stream,
                       std::span<const Access> accesses) {
    const KernelFault error(describe(launch, fault));
    PendingFault kept{std::make_exception_ptr(error), scheduler_.end_of(stream),
                      this_thread_token(), true};
    kept.spoil(accesses);
    const std::scoped_lock lock(mutex_);
    log({}, accesses);
    active_ = true;
    faults_.add(std::move(kept));
}

void FaultTracker::add(std::exception_ptr error, Ticket ticket, ThreadToken launcher) {
    const std::scoped_lock lock(mutex_);
    active_ = true;
    faults_.add({std::move(error), ticket, std::move(launcher)});
}

// After this the log never has to grow, however long the queue gets. A `SlidingQueue` wants half as
// much room again as it holds.
void FaultTracker::reserve_log() {
    entries_.reserve(3 * entries_per_checkpoint + 1);
    accesses_.reserve(4 * accesses_per_checkpoint);
}

void FaultTracker::log(LoggedWork work, std::span<const Access> accesses) {
    const std::shared_ptr<const GraphSummary> graph = work.graph;
    if (work.watch) {
        least_alarms_ = std::min(least_alarms_, work.watch->channel.alarms_before);
    }
    if (work.watch || !entries_.empty()) {
        // In this order the two lists stay in step if memory runs out.
        accesses_.make_room(accesses.size());
        work.access_count = accesses.size();
        entries_.push(std::move(work));
        for (const Access& access : accesses) {
            accesses_.push(access);
        }
        ++recent_entries_;
        recent_accesses_ += accesses.size();
        active_.store(true, std::memory_order_release);
    }
    if (!faults_.empty()) {
        graph ? follow_steps(faults_, graph->steps) : faults_.follow(accesses);
        active_ = !entries_.empty() || !faults_.empty();
    }
    if (recent_entries_ >= entries_per_checkpoint || recent_accesses_ >= accesses_per_checkpoint) {
        checkpoint();
    }
}

// The host waits only for what came before the last checkpoint, so the device never runs dry.
// Usually that has ended, since the scheduler bounds a stream's queue too.
void FaultTracker::checkpoint() {
    for (const LoggedWork& entry : entries_.items()) {
        if (entry.watch && entry.watch->overdue && !entry.watch->ticket.known_done()) {
            scheduler_.wait(entry.watch->ticket);
        }
    }
    Scratch scratch;
    std::pmr::vector<const StreamState*> fenced(&scratch);
    for (LoggedWork& entry : entries_.items() | std::views::reverse) {
        if (entry.watch && !std::exchange(entry.watch->overdue, true) &&
            std::ranges::count(fenced, entry.watch->ticket.stream) == 0) {
            // `done` records a fence here, so that the next checkpoint won't wait for later work.
            scheduler_.done(entry.watch->ticket);
            fenced.push_back(entry.watch->ticket.stream);
        }
    }
    resolve();
    recent_entries_ = recent_accesses_ = 0;
}

// It doesn't ask the driver what has ended. A wait or a read has already told the scheduler of all
// the work that it depends on.
void FaultTracker::resolve() {
    const auto is_running = [](const LoggedWork& entry) {
        return entry.watch && !entry.watch->ticket.known_done();
    };
    const std::span entries = entries_.items();
    // The alarms come second, since they speak only for work that had ended before.
    const std::span ended(entries.begin(), std::ranges::find_if(entries, is_running));
    if (records_.count_alarms() > least_alarms_) {
        inspect_ended();
    }
    std::size_t access_count = 0;
    for (LoggedWork& entry : ended) {
        if (entry.watch) {
            end_watch(entry, false);
        }
        access_count += entry.access_count;
    }
    entries_.pop(ended.size());
    accesses_.pop(access_count);
    if (entries_.empty()) {
        recent_entries_ = recent_accesses_ = 0;
    }
    active_.store(!entries_.empty() || !faults_.empty(), std::memory_order_release);
}

void FaultTracker::inspect_ended() {
    const std::span entries = entries_.items();
    for (LoggedWork& entry : entries) {
        if (entry.watch) {
            entry.watch->ended = entry.watch->ticket.known_done();
        }
    }
    const std::uint64_t alarms = records_.count_alarms();
    const auto is_suspect = [&](const Watch& watch) {
        return watch.ended && watch.channel.alarms_before != alarms;
    };
    RecordReader reader;
    for (const LoggedWork& entry : entries) {
        if (entry.watch && is_suspect(*entry.watch)) {
            reader.want(entry.watch->channel.records);
        }
    }
    reader.download(memory_);

    std::uint64_t least = UINT64_MAX;
    std::size_t first_access = 0;
    for (std::size_t i = 0; i < entries.size(); first_access += entries[i++].access_count) {
        const std::optional<Watch>& watch = entries[i].watch;
        if (watch && watch->ended) {
            end_watch(entries[i], is_suspect(*watch) &&
                                      report(i, first_access, reader.find(watch->channel.records)));
        } else if (watch) {
            least = std::min(least, watch->channel.alarms_before);
        }
    }
    least_alarms_ = least;
}

bool FaultTracker::report(std::size_t entry, std::size_t first_access, const std::byte* records) {
    const LoggedWork& work = entries_.items()[entry];
    const std::span<const Access> logged = accesses_.items().subspan(first_access);
    std::vector<PendingFault> found;
    const auto read_record = [&](const LaunchInfo& launch, std::span<const Access> accesses,
                                 std::span<const GraphSummary::Step> later_steps) {
        ir::FaultRecord record;
        std::memcpy(&record, std::exchange(records, records + sizeof(record)), sizeof(record));
        if (record.message != 0) {
            found.push_back(decode(launch, record, work.watch->ticket, work.watch->launcher));
            found.back().spoil(accesses);
            follow_steps(found.back(), later_steps);
        }
    };
    if (work.graph) {
        for (std::span rest = work.graph->steps; !rest.empty(); rest = rest.subspan(1)) {
            if (rest.front().launch) {
                read_record(*rest.front().launch, rest.front().accesses, rest.subspan(1));
            }
        }
    } else {
        read_record(work.watch->launch, logged.first(work.access_count), {});
    }
    for (PendingFault& fault : found) {
        std::span<const Access> rest = logged.subspan(work.access_count);
        for (const LoggedWork& later : entries_.items().subspan(entry + 1)) {
            later.graph ? follow_steps(fault, later.graph->steps)
                        : fault.follow(rest.first(later.access_count));
            rest = rest.subspan(later.access_count);
        }
        faults_.add(std::move(fault));
    }
    return !found.empty();
}

void FaultTracker::end_watch(LoggedWork& work, bool faulted) {
    if (!work.graph) {
        records_.give_back(*work.watch->ticket.stream, work.watch->channel.records, faulted);
    }
    work.watch.reset();
}

void FaultTracker::throw_taken(FunctionRef<std::exception_ptr()> take) {
    if (!active_) {
        return;
    }
    std::unique_lock lock(mutex_);
    resolve();
    const std::exception_ptr error = take();
    active_ = !entries_.empty() || !faults_.empty();
    lock.unlock();
    if (error != nullptr) {
        std::rethrow_exception(error);
    }
}

void FaultTracker::throw_for(const Access& read) {
    throw_taken([&] { return faults_.take_for_read(read); });
}

void FaultTracker::throw_until(std::optional<Ticket> ticket) {
    const auto covered = [&](Ticket other) { return !ticket || ticket->covers(other); };
    throw_taken([&] { return faults_.take_for_wait(covered); });
}

void FaultTracker::throw_unreported() {
    throw_taken([&] { return faults_.take_unreported(); });
}

bool FaultTracker::is_spoilt(const Access& access) {
    if (!active_) {
        return false;
    }
    const std::scoped_lock lock(mutex_);
    return faults_.is_spoilt(access);
}

void FaultTracker::mark_spoilt(const Access& access) {
    const std::scoped_lock lock(mutex_);
    active_ = true;
    faults_.mark(access);
}

}  // namespace weft::detail
