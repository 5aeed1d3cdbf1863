#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <deque>
#include <ranges>

namespace stand_in {
namespace {

constexpr std::size_t max_unfinished = 64;

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void run_commands(const Step& step) {
    struct sigaction handler{};
    handler.sa_handler = [](int) {
        constexpr std::string_view text =
            "Metal's stand-in: a kernel reached memory that is not resident\n";
        [[maybe_unused]] const auto written = write(2, text.data(), text.size());
        std::abort();
    };
    struct sigaction before{};
    sigaction(SIGSEGV, &handler, &before);
    for (const auto& [buffer, held] : step.resident) {
        buffer->set_resident(true);
    }
    for (const auto& stage : step.stages) {
        for (const auto& command : std::views::reverse(stage)) {
            command();
            ++counter("commands run");
        }
    }
    for (const auto& [buffer, held] : step.resident) {
        buffer->set_resident(false);
    }
    sigaction(SIGSEGV, &before, nullptr);
}

void run(Step& step) {
    if (step.is_done) {
        return;
    }
    require(step.is_committed, "work waits for a command buffer that was never committed");
    for (const auto& needed : std::views::reverse(step.needs)) {
        run(*needed);
    }
    step.start = now();
    run_commands(step);
    step = {.is_committed = true, .is_done = true, .start = step.start, .end = now()};
}

struct Event final : Object {
    /// Those that may not have run, by their values.
    std::map<UInt, std::shared_ptr<Step>> signals;
    UInt reached = 0;
};

struct CommandBuffer;

struct CommandQueue final : Object {
    const Methods& methods() const override;

    /// Completes the command buffers up to `last`, and before those as much of `last` as can run.
    void complete(CommandBuffer& last);

    std::deque<Ref<CommandBuffer>> unfinished;
    std::map<Object*, Ref<ResidencySet>> sets;
};

enum Status : std::uint8_t { not_enqueued = 0, committed = 2, completed = 4, failed = 5 };

struct CommandBuffer final : Object {
    explicit CommandBuffer(CommandQueue& owner) : queue(&owner) {}

    const Methods& methods() const override {
        using Self = CommandBuffer;
        static const Methods& all = table({
            on("computeCommandEncoderWithDispatchType:",
               [](Self& self, UInt type) {
                   const auto pass = std::make_shared<Step>();
                   self.add(pass);
                   self.has_encoder = true;
                   return autorelease(new_encoder(
                       pass, type == 1, [held = Ref<Self>(&self)] { held->has_encoder = false; }));
               }),
            on("encodeSignalEvent:value:",
               [](Self& self, Object* event, UInt value) { self.signal(as<Event>(event), value); }),
            on("encodeWaitForEvent:value:",
               [](Self& self, Object* event, UInt value) { self.wait(as<Event>(event), value); }),
            on("commit", [](Self& self) { self.commit(); }),
            on("waitUntilCompleted",
               [](Self& self) {
                   require(self.status != not_enqueued,
                           "the host waits for a command buffer before its commit");
                   self.queue->complete(self);
               }),
            on("status", [](Self& self) -> UInt { return self.poll(); }),
            on("error",
               [](Self& self) {
                   return self.status == failed ? temporary_text("Caused GPU Timeout Error")
                                                : nullptr;
               }),
            on("GPUStartTime", [](Self& self) { return self.start; }),
            on("GPUEndTime", [](Self& self) { return self.end; }),
        });
        return all;
    }

    void add(std::shared_ptr<Step> step) {
        require(status == not_enqueued, "a command buffer is changed after its commit");
        require(!has_encoder, "a command buffer is used while its encoder is open");
        if (last_wait != nullptr) {
            step->needs.push_back(last_wait);
        }
        steps.push_back(std::move(step));
    }

    void signal(Event& event, UInt value) {
        while (!event.signals.empty() && event.signals.begin()->second->is_done) {
            event.reached = event.signals.extract(event.signals.begin()).key();
        }
        const auto step = std::make_shared<Step>();
        step->needs = steps;
        add(event.signals[value] = step);
    }

    void wait(const Event& event, UInt value) {
        const auto step = std::make_shared<Step>();
        if (value > event.reached) {
            const auto signal = event.signals.lower_bound(value);
            require(signal != event.signals.end(),
                    "a command buffer waits for a value that nothing signals");
            step->needs.push_back(signal->second);
        }
        add(step);
        last_wait = step;
    }

    /// Metal orders the passes of one queue that share a buffer, if either writes it.
    void commit() {
        require(status == not_enqueued && !has_encoder,
                "a command buffer is committed twice, or too early");
        status = committed;
        ++counter("commits");
        queue->unfinished.emplace_back(this);
        std::vector<std::shared_ptr<Step>> earlier;
        for (const Ref<CommandBuffer>& buffer : queue->unfinished) {
            for (const std::shared_ptr<Step>& step : buffer->steps) {
                if (buffer.get() == this) {
                    std::ranges::copy_if(
                        earlier, std::back_inserter(step->needs),
                        [&](const auto& other) { return conflicts(*step, *other); });
                }
                earlier.push_back(step);
            }
        }
        for (const std::shared_ptr<Step>& step : steps) {
            step->is_committed = true;
        }
    }

    static bool conflicts(const Step& a, const Step& b) {
        return std::ranges::any_of(a.resident, [&](const auto& entry) {
            return b.written.contains(entry.first) ||
                   (a.written.contains(entry.first) && b.resident.contains(entry.first));
        });
    }

    /// A thread that does nothing else must see the work end at last.
    Status poll() {
        thread_local UInt last_message = 0;
        thread_local int in_a_row = 0;
        in_a_row =
            std::exchange(last_message, messages_sent()) + 1 == messages_sent() ? in_a_row + 1 : 0;
        if (in_a_row >= 8 && status == committed) {
            queue->complete(*this);
        }
        return status;
    }

    void run_steps() {
        for (const std::shared_ptr<Step>& step : std::views::reverse(steps)) {
            for (const auto& [key, set] : queue->sets) {
                for (const auto& [member, buffer] : set->members) {
                    step->resident.emplace(buffer.get(), buffer);
                }
            }
            run(*step);
        }
    }

    void finish() {
        run_steps();
        start = end = steps.empty() ? now() : steps.front()->start;
        for (const std::shared_ptr<Step>& step : std::exchange(steps, {})) {
            end = std::max(end, step->end);
        }
        status = --counter("fails in") == 0 ? failed : completed;
    }

    Ref<CommandQueue> queue;
    std::vector<std::shared_ptr<Step>> steps;
    std::shared_ptr<Step> last_wait;
    bool has_encoder = false;
    Status status = not_enqueued;
    double start = 0;
    double end = 0;
};

void CommandQueue::complete(CommandBuffer& last) {
    last.run_steps();
    while (last.status == committed) {
        unfinished.front()->finish();
        unfinished.pop_front();
    }
}

const Methods& CommandQueue::methods() const {
    using Self = CommandQueue;
    static const Methods& all =
        table({on("device", [](Self&) { return the_device(); }),
               on("addResidencySet:", [](Self& self, Object* set) { self.sets.emplace(set, set); }),
               on("removeResidencySet:", [](Self& self, Object* set) { self.sets.erase(set); }),
               on("commandBuffer", [](Self& self) {
                   if (self.unfinished.size() >= max_unfinished) {
                       const Ref<CommandBuffer> oldest = self.unfinished.front();
                       self.complete(*oldest.get());
                   }
                   return autorelease(new CommandBuffer(self));
               })});
    return all;
}

}  // namespace

void Step::use(Object* buffer, bool is_written) {
    resident.emplace(&as<Buffer>(buffer), buffer);
    if (is_written) {
        written.insert(&as<Buffer>(buffer));
    }
}

void add_pass(Object* command_buffer, std::shared_ptr<Step> pass) {
    as<CommandBuffer>(command_buffer).add(std::move(pass));
}

Object* new_queue() { return new CommandQueue; }

Object* new_event() { return new Event; }

}  // namespace stand_in
