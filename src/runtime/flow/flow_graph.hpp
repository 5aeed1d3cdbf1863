// A flow's steps as the driver's own graph (a CUDA graph, or a Vulkan command buffer), which runs
// for about the price of one launch.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/flow/recording/step.hpp"
#include "runtime/flow/run_records.hpp"

namespace weft::detail {

class FlowGraph : NonCopyable {
public:
    /// Null if the device has no graphs, or a kernel prints. `steps` must outlive it.
    static std::unique_ptr<FlowGraph> link(DeviceState& device, std::span<const FlowStep> steps);

    explicit FlowGraph(DeviceState& device, std::span<const FlowStep> steps);
    ~FlowGraph();

    /// Notes that a step's values have changed.
    void invalidate(std::size_t step) noexcept;

    void run();

private:
    struct StepNodes {
        /// A launch past the API's grid is several nodes.
        std::size_t first_node = 0;
        std::size_t end_node = 0;
        std::optional<Buffer> spill;
        ImplicitBuffers implicit;
        bool outdated = false;
    };

    void reserve_implicit_buffers();
    void summarize();
    void gather_accesses();
    void build_graph(bool timed);
    void update(std::size_t step);
    void report_times(StreamState& stream, const std::vector<Interval>& nodes);

    std::span<const FlowStep> steps_;
    DeviceState& device_;
    std::vector<StepNodes> placed_;
    /// Absent if no step can fault.
    std::optional<RunRecords> records_;
    std::shared_ptr<const GraphSummary> summary_;
    std::vector<Access> accesses_;
    /// It has room for every step.
    std::vector<std::size_t> outdated_;
    std::shared_ptr<Graph> graph_;
    bool timed_ = false;
};

}  // namespace weft::detail
