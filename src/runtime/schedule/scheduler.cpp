#include "runtime/schedule/scheduler.hpp"

#include <algorithm>
#include <thread>

#include "support/errors.hpp"

namespace weft::detail {
namespace {

/// One `Stream::run` on this thread's stack.
struct StreamScope : NonCopyable {
    StreamScope(const Scheduler& owner, StreamState& current)
        : scheduler(&owner), stream(&current), outer(std::exchange(innermost, this)) {}
    ~StreamScope() { innermost = outer; }

    static inline thread_local const StreamScope* innermost = nullptr;
    const Scheduler* scheduler;
    StreamState* stream;
    const StreamScope* outer;
};

/// Bounds a history's length, by merging each stream's reads into one range and its writes into
/// another. That is conservative: it can only add waits.
void coarsen(AccessHistory& history) {
    auto& uses = history.uses;
    auto kept_end = uses.begin();
    for (const AccessHistory::PastAccess& use : uses) {
        const auto kept =
            std::find_if(uses.begin(), kept_end, [&](const AccessHistory::PastAccess& other) {
                return other.ticket.stream == use.ticket.stream &&
                       other.footprint.written == use.footprint.written;
            });
        if (kept == kept_end) {
            *kept_end++ = use;
        } else {
            kept->footprint.begin = std::min(kept->footprint.begin, use.footprint.begin);
            kept->footprint.end = std::max(kept->footprint.end, use.footprint.end);
            kept->ticket.number = std::max(kept->ticket.number, use.ticket.number);
        }
    }
    uses.erase(kept_end, uses.end());
}

void remember(const Access& access, Ticket ticket) {
    constexpr std::size_t max_uses = 32;
    AccessHistory& history = *access.history;
    std::erase_if(history.uses, [&](const AccessHistory::PastAccess& use) {
        // Whatever conflicts with a dropped access conflicts with the new one, which comes after
        // it. That holds for all that a write covers, and for the same stream's reads that a read
        // covers.
        const bool read_again = !use.footprint.written && use.ticket.stream == ticket.stream;
        return ((access.footprint.written || read_again) &&
                access.footprint.covers(use.footprint)) ||
               use.ticket.known_done();
    });
    history.uses.push_back({access.footprint, ticket});
    if (history.uses.size() > max_uses) {
        coarsen(history);
    }
}

void complete(StreamState& stream, std::uint64_t number) {
    if (number > stream.completed) {
        stream.completed.store(number, std::memory_order_release);
    }
    while (!stream.fences.empty() && stream.fences.front().number <= number) {
        stream.fences.pop_front();
    }
    // What this stream waited for has ended too. A driver may be slower to say so, and a read that
    // depends on a fault there would then miss it.
    while (!stream.implied.empty() && stream.implied.front().first <= number) {
        const Ticket other = stream.implied.front().second;
        stream.implied.pop_front();
        complete(*other.stream, other.number);
    }
}

void poll(StreamState& stream) {
    while (!stream.fences.empty() && stream.fences.front().event->done()) {
        complete(stream, stream.fences.front().number);
    }
}

}  // namespace

Deadline deadline_after(std::chrono::duration<double> timeout) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::duration<double> ten_years = std::chrono::years(10);
    const auto bounded = timeout.count() > 0 ? std::min(timeout, ten_years) : timeout.zero();
    return Clock::now() + std::chrono::duration_cast<Clock::duration>(bounded);
}

Scheduler::Scheduler(Backend& backend)
    : backend_(backend),
      fork_guard_(mutex_, backend.traits().host, [this] { return range_locks_.is_empty(); }),
      default_stream_(&borrow_stream(nullptr)) {}

StreamState& Scheduler::current_stream() {
    for (const StreamScope* scope = StreamScope::innermost; scope; scope = scope->outer) {
        if (scope->scheduler == this) {
            return *scope->stream;
        }
    }
    return *default_stream_;
}

void Scheduler::with_current_stream(StreamState& stream, FunctionRef<void()> body) {
    const StreamScope scope(*this, stream);
    body();
}

StreamState& Scheduler::borrow_stream(void* native_queue) {
    const std::scoped_lock lock(mutex_);
    const auto spare = std::ranges::find_if(streams_, [&](const StreamState& stream) {
        return !stream.borrowed && (native_queue == nullptr || stream.queue == nullptr);
    });
    const auto index = static_cast<std::size_t>(spare - streams_.begin());
    StreamState& stream = spare != streams_.end() ? *spare : streams_.emplace_back();
    stream.index = index;
    if (stream.queue == nullptr) {
        stream.queue = backend_.open_queue(native_queue);
        stream.awaited.clear();
    }
    stream.borrowed = true;
    stream.shared = native_queue != nullptr;
    has_shared_ = has_shared_ || stream.shared;
    return stream;
}

void Scheduler::return_stream(StreamState& stream, bool close) {
    std::unique_lock lock(mutex_);
    if (close) {
        // Another thread's `ends` may add a submission during the wait.
        while (stream.completed < stream.submitted) {
            const Ticket last{&stream, stream.submitted};
            lock.unlock();
            wait(last);
            lock.lock();
        }
        stream.queue.reset();
    } else {
        best_effort([&] { stream.queue->flush(); });
    }
    stream.borrowed = false;
    stream.shared = false;
}

void* Scheduler::share(StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    stream.queue->flush();
    stream.shared = true;
    has_shared_ = true;
    return stream.queue->native();
}

// Back-pressure. A driver holds memory for each unfinished command, and some accept any number. At
// each checkpoint the host waits only for the one before, so the device never runs dry.
void Scheduler::limit_queue(std::unique_lock<std::mutex>& lock, StreamState& stream) {
    constexpr std::uint64_t interval = 2048;
    if (stream.submitted - std::max(stream.checkpoint, stream.completed.load()) < interval) {
        return;
    }
    fence_locked({&stream, stream.submitted});
    const Ticket previous{&stream, std::exchange(stream.checkpoint, stream.submitted)};
    lock.unlock();
    wait(previous);
    lock.lock();
}

Ticket Scheduler::submit(StreamState& stream, std::span<const Access> accesses,
                         FunctionRef<void(Queue&)> enqueue) try {
    if (on_host()) {
        const RangeLock range_lock(range_locks_, accesses);
        enqueue(*stream.queue);
        return {&stream, ++stream.completed};
    }
    std::unique_lock lock(mutex_);
    limit_queue(lock, stream);
    range_locks_.wait_for_others(lock, accesses);
    for (const Access& access : accesses) {
        for (const AccessHistory::PastAccess& use : access.history->uses) {
            if (use.footprint.conflicts_with(access.footprint)) {
                order_locked(stream, use.ticket);
            }
        }
    }
    const Ticket ticket{&stream, ++stream.submitted};
    for (const Access& access : accesses) {
        remember(access, ticket);
    }
    enqueue(*stream.queue);
    // The work is accepted, so the caller must get its ticket even if this fails. A shared queue is
    // flushed at once, so that what another library puts on it comes afterwards.
    best_effort([&] {
        stream.shared ? stream.queue->flush() : stream.queue->commit();
        // With this fence, a wait for the work so far leaves out what is submitted later.
        if (std::unique_ptr<Event> sent = stream.queue->take_sent()) {
            poll(stream);
            stream.fences.push_back({stream.submitted, std::move(sent)});
        }
    });
    return ticket;
} catch (const DeviceError&) {
    has_failed_ = true;
    throw;
}

Ticket Scheduler::end_of(StreamState& stream) {
    if (on_host()) {
        return {&stream, ++stream.completed};
    }
    const std::scoped_lock lock(mutex_);
    stream.submitted += stream.shared ? 1 : 0;
    return {&stream, stream.submitted};
}

std::vector<Ticket> Scheduler::ends(WaitScope scope) {
    std::vector<Ticket> tickets;
    const std::scoped_lock lock(mutex_);
    for (StreamState& stream : streams_) {
        if (stream.queue != nullptr && !on_host()) {
            stream.submitted += stream.shared && scope == WaitScope::all_work ? 1 : 0;
            tickets.push_back({&stream, stream.submitted});
        }
    }
    return tickets;
}

Ticket Scheduler::mark(StreamState& stream, std::shared_ptr<const Event>& event) {
    return submit(stream, {}, [&](Queue& queue) {
        event = queue.record(true);
        queue.flush();
        if (!on_host()) {
            stream.fences.push_back({stream.submitted, event});
            poll(stream);
        }
    });
}

void Scheduler::order(StreamState& stream, Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    order_locked(stream, ticket);
    // The wait counts as work, so that the stream's end is past it.
    ++stream.submitted;
}

void Scheduler::order_locked(StreamState& stream, Ticket ticket) {
    if (ticket.known_done()) {
        return;
    }
    if (ticket.stream == &stream) {
        if (ticket.number > stream.behind_barrier) {
            stream.queue->barrier();
            stream.behind_barrier = stream.submitted;
        }
        return;
    }
    stream.awaited.resize(streams_.size());
    std::uint64_t& awaited = stream.awaited[ticket.stream->index];
    if (ticket.number > awaited) {
        const StreamState::Fence fence = fence_locked(ticket);
        stream.queue->wait(*fence.event);
        poll(*ticket.stream);
        while (!stream.implied.empty() && stream.implied.front().second.known_done()) {
            stream.implied.pop_front();
        }
        stream.implied.emplace_back(stream.submitted + 1, Ticket{ticket.stream, fence.number});
        awaited = fence.number;
    }
}

StreamState::Fence Scheduler::fence_locked(Ticket ticket) const {
    StreamState& stream = *ticket.stream;
    const auto covering =
        std::ranges::lower_bound(stream.fences, ticket.number, {}, &StreamState::Fence::number);
    if (covering != stream.fences.end()) {
        return *covering;
    }
    std::shared_ptr<const Event> event =
        has_shared_ ? stream.queue->record(false) : stream.queue->record_own();
    stream.queue->flush();
    return stream.fences.emplace_back(StreamState::Fence{stream.submitted, std::move(event)});
}

bool Scheduler::done(Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    if (!ticket.known_done()) {
        fence_locked(ticket);
        poll(*ticket.stream);
    }
    return ticket.known_done();
}

bool Scheduler::wait(Ticket ticket, Deadline deadline) try {
    if (deadline) {
        // CUDA and OpenCL have no timed wait.
        while (!done(ticket)) {
            if (std::chrono::steady_clock::now() >= *deadline) {
                return false;
            }
            std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
        return true;
    }
    std::unique_lock lock(mutex_);
    if (!ticket.known_done()) {
        const StreamState::Fence fence = fence_locked(ticket);
        lock.unlock();
        fence.event->wait();
        lock.lock();
        complete(*ticket.stream, fence.number);
    }
    return true;
} catch (const DeviceError&) {
    has_failed_ = true;
    throw;
}

bool Scheduler::wait(const Access& access, Deadline deadline) {
    std::vector<Ticket> tickets;
    {
        const std::scoped_lock lock(mutex_);
        for (const AccessHistory::PastAccess& use : access.history->uses) {
            if (use.footprint.conflicts_with(access.footprint) && !use.ticket.known_done()) {
                tickets.push_back(use.ticket);
            }
        }
    }
    return std::ranges::all_of(tickets, [&](Ticket ticket) { return wait(ticket, deadline); });
}

void Scheduler::note_belated() {
    StreamState& stream = current_stream();
    const std::scoped_lock lock(mutex_);
    stream.belated = stream.submitted;
}

void Scheduler::wait_for_belated() {
    std::unique_lock lock(mutex_);
    // Streams may be added during a wait, which would invalidate an iterator.
    for (std::size_t i = 0; i < streams_.size(); ++i) {  // NOLINT(modernize-loop-convert)
        if (const Ticket ticket{&streams_[i], streams_[i].belated}; !ticket.known_done()) {
            lock.unlock();
            wait(ticket);
            lock.lock();
        }
    }
}

bool Scheduler::settled(const AccessHistory& history, const StreamState* stream) {
    return std::ranges::all_of(history.uses, [&](const AccessHistory::PastAccess& use) {
        return use.ticket.stream == stream || use.ticket.known_done() || done(use.ticket);
    });
}

void Scheduler::wait(const AccessHistory& history) {
    for (const AccessHistory::PastAccess& use : history.uses) {
        wait(use.ticket);
    }
}

}  // namespace weft::detail
