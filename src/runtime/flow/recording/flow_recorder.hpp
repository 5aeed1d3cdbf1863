// Collects what a flow's body does, in place of running it.
#pragma once

#include <cstddef>

#include "runtime/execution/operation.hpp"
#include "runtime/flow/recording/recorded_variables.hpp"
#include "runtime/flow/recording/recording.hpp"
#include "runtime/flow/recording/slot_table.hpp"

namespace weft::detail {

class FlowRecorder final : public Recorder {
public:
    /// Records `body`, and calls `accept` with the result. If either throws, the variables get
    /// their old values back.
    static void record(FunctionRef<void()> body, FunctionRef<void(Recording&&)> accept);

    /// Null unless the calling thread is recording. There is no other kind of `Recorder`.
    static FlowRecorder* current() { return dynamic_cast<FlowRecorder*>(Recorder::current()); }

    void add(const Launch& launch) override;
    void add(const RangeCopy& copy) override { append(copy, 1); }
    void add(const RangeFill& fill) override { append(fill, 1); }
    Buffer adopt(const Buffer& fresh) override;

    RecordedVariables& variables() { return variables_; }
    RecordedParams& params() { return recording_.params; }

private:
    void use_device(DeviceState& device);
    void append(Operation operation, std::size_t alignment);

    Recording recording_;
    SlotTable slots_{recording_.slots};
    RecordedVariables variables_{slots_};
};

}  // namespace weft::detail
