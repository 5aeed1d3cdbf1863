#include <weft/flow.hpp>

#include <algorithm>
#include <mutex>

#include "runtime/deferred.hpp"
#include "runtime/errors.hpp"
#include "runtime/linked_flow.hpp"
#include "runtime/recording.hpp"
#include "runtime/storage.hpp"
#include "runtime/text.hpp"

namespace weft {
namespace detail {
namespace {

std::string label(const StoredLaunch& launch) { return launch.view().routine->name; }
std::string label(const RangeCopy& copy) { return "copy " + describe_bytes(copy.to.bytes); }
std::string label(const RangeFill& fill) { return "fill " + describe_bytes(fill.to.bytes); }

std::string label(const Step& step) {
    return std::visit([](const auto& operation) { return label(operation); }, step.operation);
}

/// Such as `argument 2 of step 3 (saxpy)`.
std::string first_use(const Recording& recording, const Storage& storage) {
    const auto step = std::ranges::find_if(recording.steps, [&](const Step& candidate) {
        return std::ranges::count(candidate.accesses, storage.id, &Access::storage) != 0;
    });
    if (step == recording.steps.end()) {
        return "an empty slice";
    }
    std::string use = fmt::format("step {} ({})", step - recording.steps.begin() + 1, label(*step));
    if (const auto* stored = std::get_if<StoredLaunch>(&step->operation)) {
        const auto arguments = stored->view().arguments;
        const auto argument = std::ranges::find(
            arguments, &storage, [](const Argument& given) { return given.buffer.storage; });
        return fmt::format("argument {} of {}", argument - arguments.begin() + 1, use);
    }
    return use;
}

}  // namespace

class FlowState {
public:
    explicit FlowState(FunctionRef<void()> body)
        : recording(record_steps(body)), linked_(LinkedFlow::link(recording)) {
        for (std::size_t i = 0; i < recording.steps.size(); ++i) {
            const auto* launch = std::get_if<StoredLaunch>(&recording.steps[i].operation);
            if (launch != nullptr && launch->has_params()) {
                varying_.push_back(i);
            }
        }
    }

    void run() {
        for (const Buffer& buffer : recording.buffers) {
            if (const Storage& storage = *buffer.range().storage; storage.stale.load()) {
                fail<InvalidArgument>(
                    "Flow::run: the flow is stale, since the Vec of {} has moved to new memory; "
                    "record it again",
                    first_use(recording, storage));
            }
        }
        std::ranges::for_each(recording.written, before_write);
        const std::scoped_lock lock(mutex_);
        for (const std::size_t step : varying_) {
            if (std::get<StoredLaunch>(recording.steps[step].operation).refresh() && linked_) {
                linked_->invalidate(step);
            }
        }
        // A graph can't join a recording.
        if (linked_ && Recorder::current() == nullptr) {
            linked_->run();
            return;
        }
        for (const Step& step : recording.steps) {
            std::visit([](const auto& operation) { replay(operation); }, step.operation);
        }
    }

    Recording recording;

private:
    static void replay(const StoredLaunch& launch) { perform(launch.view()); }
    static void replay(const auto& transfer) { perform(transfer); }

    std::unique_ptr<LinkedFlow> linked_;
    /// The steps that take a `Param`.
    std::vector<std::size_t> varying_;
    std::mutex mutex_;
};

}  // namespace detail

Flow::Flow(detail::FunctionRef<void()> body) : state_(std::make_shared<detail::FlowState>(body)) {}

void Flow::run() const {
    if (state_ != nullptr) {
        state_->run();
    }
}

std::size_t Flow::size() const { return state_ == nullptr ? 0 : state_->recording.steps.size(); }

std::string Flow::to_dot() const {
    std::string text = "digraph flow {\n";
    for (std::size_t i = 0; i < size(); ++i) {
        const detail::Step& step = state_->recording.steps[i];
        text += fmt::format("    n{} [label={:?}];\n", i, detail::label(step));
        for (const std::size_t earlier : step.dependencies) {
            text += fmt::format("    n{} -> n{};\n", earlier, i);
        }
    }
    return text + "}\n";
}

}  // namespace weft
