#include "runtime/diagnostics/profiler.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include <weft/profile.hpp>

#include "runtime/diagnostics/trace.hpp"
#include "support/errors.hpp"
#include "support/switches.hpp"
#include "support/text.hpp"

namespace weft {
namespace detail {

constinit std::atomic<bool> measuring = false;

namespace {

using Clock = std::chrono::steady_clock;

/// Past this many, the oldest span is waited for, so that events don't pile up.
constexpr std::size_t max_pending_spans = 4096;

struct PendingSpan {
    DeviceSpan::Subject subject;
    std::string name;
    Interval interval;
    Ticket ticket;
    bool profiled = false;
    unsigned process = count_forks();
};

struct Capture {
    double seconds_until(Clock::time_point time) const {
        return std::chrono::duration<double>(time - began).count();
    }

    double seconds_until(const std::shared_ptr<const Event>& event) {
        const double seconds = origin_seconds + event->seconds_since(*origin);
        // CUDA gives a difference as a float, so the origin moves along to keep it small.
        if (seconds > origin_seconds + 1) {
            origin = event;
            origin_seconds = seconds;
        }
        return seconds;
    }

    Trace trace;
    Clock::time_point began;
    /// An event whose time since `began` is known.
    std::shared_ptr<const Event> origin;
    double origin_seconds = 0;
};

struct Profiler {
    Profiler() {
        by_shape = setting_of("WEFT_PROFILE") == "shapes";
        try {
            print_at_exit = enabled = by_shape || is_switched_on("WEFT_PROFILE");
        } catch (const InvalidArgument& error) {
            // While the library is being loaded, nothing could catch it.
            fmt::print(stderr, "weft: {}; it may also be shapes\n", error.what());
        }
        update();
    }

    void update() const { measuring = enabled || !captures.empty(); }

    void collect(std::size_t keep) {
        while (pending.size() > keep) {
            const PendingSpan span = std::move(pending.front());
            pending.pop_front();
            if (span.process != count_forks() && !span.subject.scheduler->on_host()) {
                fail<DeviceError>("the times of a GPU's work can't be read after fork");
            }
            // `done` flushes the stream. `Scheduler::wait` would also wait for later work.
            span.subject.scheduler->done(span.ticket);
            span.interval.end->wait();
            add(span, span.interval.end->seconds_since(*span.interval.start));
        }
    }

    void add(const PendingSpan& span, double seconds) {
        const auto [x, y, z] = span.subject.space;
        const std::string size =
            x == 0 ? describe_bytes(span.subject.bytes) : fmt::format("{}x{}x{}", x, y, z);
        if (span.profiled && x != 0) {
            const std::string name = by_shape ? fmt::format("{} [{}]", span.name, size) : span.name;
            profile::Row& row = rows.try_emplace(name, profile::Row{name}).first->second;
            ++row.count;
            row.seconds += seconds;
        }
        if (const auto found = captures.find(span.subject.scheduler); found != captures.end()) {
            Capture& capture = found->second;
            capture.trace.add_span({Trace::Track::Kind::stream, span.subject.stream->index},
                                   span.name, capture.seconds_until(span.interval.start), seconds,
                                   size);
        }
    }

    std::mutex mutex;
    bool enabled = false;
    bool by_shape = false;
    bool print_at_exit = false;
    std::deque<PendingSpan> pending;
    std::map<std::string, profile::Row> rows;
    std::map<const Scheduler*, Capture> captures;
};

Profiler& profiler() {
    static Profiler& instance = *new Profiler;
    return instance;
}

[[maybe_unused]] const Profiler& configured_at_load = profiler();

std::size_t thread_number() {
    static constinit std::atomic<std::size_t> count = 0;
    static thread_local const std::size_t number = count++;
    return number;
}

}  // namespace

void DeviceSpan::finish(Interval interval) {
    const Ticket ticket = subject_.scheduler->end_of(*subject_.stream);
    Profiler& state = profiler();
    const std::scoped_lock lock(state.mutex);
    state.pending.push_back(
        {subject_, std::string(name_), std::move(interval), ticket, state.enabled});
    state.collect(max_pending_spans);
}

HostSpan::HostSpan(std::string_view name, std::size_t bytes)
    : name_(name), bytes_(bytes), start_(measuring ? Clock::now() : Clock::time_point{}) {}

HostSpan::~HostSpan() {
    if (start_ == Clock::time_point{}) {
        return;
    }
    const std::chrono::duration<double> duration = Clock::now() - start_;
    const std::scoped_lock lock(profiler().mutex);
    for (auto& entry : profiler().captures) {
        Capture& capture = entry.second;
        best_effort([&] {
            capture.trace.add_span({Trace::Track::Kind::thread, thread_number()}, name_,
                                   capture.seconds_until(start_), duration.count(),
                                   describe_bytes(bytes_));
        });
    }
}

void trace_memory(const Scheduler& scheduler, const Allocator& allocator) noexcept {
    if (!measuring.load(std::memory_order_relaxed)) {
        return;
    }
    const std::scoped_lock lock(profiler().mutex);
    if (const auto found = profiler().captures.find(&scheduler);
        found != profiler().captures.end()) {
        Capture& capture = found->second;
        best_effort([&] {
            capture.trace.add_memory(capture.seconds_until(Clock::now()), allocator.use());
        });
    }
}

bool is_captured(const Scheduler& scheduler) {
    const std::scoped_lock lock(profiler().mutex);
    return profiler().captures.contains(&scheduler);
}

bool start_capture(Scheduler& scheduler, const std::string& path, const std::string& device_name) {
    const std::scoped_lock lock(profiler().mutex);
    if (profiler().captures.contains(&scheduler)) {
        return false;
    }
    profiler().collect(0);
    std::unique_ptr<Event> origin;
    scheduler.wait(scheduler.submit(scheduler.current_stream(), {},
                                    [&](Queue& queue) { origin = queue.record(true); }));
    const auto began = Clock::now();
    profiler().captures.emplace(&scheduler, Capture{{path, device_name}, began, std::move(origin)});
    profiler().update();
    return true;
}

bool stop_capture(const Scheduler& scheduler) {
    const std::scoped_lock lock(profiler().mutex);
    if (!profiler().captures.contains(&scheduler)) {
        return false;
    }
    const auto close = [&] {
        const auto capture = profiler().captures.extract(&scheduler);
        profiler().update();
        capture.mapped().trace.close();
    };
    try {
        profiler().collect(0);
    } catch (const Error&) {
        // What led up to a device's failure is worth reading.
        close();
        throw;
    }
    close();
    return true;
}

void finish_profile() {
    try {
        while (!profiler().captures.empty()) {
            stop_capture(*profiler().captures.begin()->first);
        }
        if (!profiler().print_at_exit) {
            return;
        }
        fmt::print(stderr, "{:>12} {:>10} {:>12}  kernel\n", "total ms", "launches", "mean us");
        for (const profile::Row& row : profile::report()) {
            fmt::print(stderr, "{:12.3f} {:10} {:12.2f}  {}\n", row.seconds * 1e3, row.count,
                       row.seconds * 1e6 / static_cast<double>(row.count), row.name);
        }
    } catch (const Error& error) {
        fmt::print(stderr, "weft: can't finish the profile: {}\n", error.what());
    }
}

}  // namespace detail

using detail::profiler;

void profile::enable(bool on) {
    const std::scoped_lock lock(profiler().mutex);
    profiler().enabled = on;
    profiler().update();
}

bool profile::enabled() {
    const std::scoped_lock lock(profiler().mutex);
    return profiler().enabled;
}

void profile::reset() {
    const std::scoped_lock lock(profiler().mutex);
    profiler().rows.clear();
    for (detail::PendingSpan& span : profiler().pending) {
        span.profiled = false;
    }
}

std::vector<profile::Row> profile::report() {
    const std::scoped_lock lock(profiler().mutex);
    profiler().collect(0);
    std::vector<Row> rows;
    for (const auto& [name, row] : profiler().rows) {
        rows.push_back(row);
    }
    std::ranges::sort(rows, std::greater{}, &Row::seconds);
    return rows;
}

}  // namespace weft
