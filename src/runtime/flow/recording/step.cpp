#include "runtime/flow/recording/step.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace weft::detail {

StoredLaunch::StoredLaunch(const Launch& launch, const RecordedParams* params)
    : compiled_(launch.compiled),
      space_(launch.space),
      extents_(launch.extents),
      arguments_(launch.arguments.begin(), launch.arguments.end()),
      values_(arguments_.size()) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
        Argument& argument = arguments_[i];
        argument.axes = {};
        if (argument.value == nullptr) {
            continue;
        }
        values_[i].assign(static_cast<const char*>(argument.value), compiled_->parameters[i].size);
        if (argument.cell != nullptr) {
            if (const std::string* fixed = params ? params->value_of(*argument.cell) : nullptr) {
                values_[i] = *fixed;
                argument.cell = nullptr;
            } else {
                cells_.emplace_back(i, argument.cell->shared_from_this());
            }
        }
        argument.value = values_[i].data();
    }
}

bool StoredLaunch::refresh() {
    bool changed = false;
    for (const auto& [argument, cell] : cells_) {
        changed |= cell->refresh(values_[argument]);
    }
    return changed;
}

void StoredLaunch::relocate(std::span<const std::uint64_t> shifts) {
    if (compiled_->relocate && std::ranges::any_of(shifts, std::identity{})) {
        compiled_->relocate(std::as_writable_bytes(std::span(values_[0])), shifts);
    }
}

void for_each_range(Operation& operation,
                    FunctionRef<void(BufferRange&, bool, std::size_t)> visit) {
    if (auto* launch = std::get_if<StoredLaunch>(&operation)) {
        const std::vector<Parameter>& parameters = launch->view().compiled->parameters;
        for (std::size_t i = 0; Argument & argument : launch->arguments()) {
            if (argument.buffer.bytes != 0) {
                visit(argument.buffer, parameters[i].written, i);
            }
            ++i;
        }
    } else if (auto* copy = std::get_if<RangeCopy>(&operation)) {
        visit(copy->to, true, 0);
        visit(copy->from, false, 1);
    } else {
        visit(std::get<RangeFill>(operation).to, true, 0);
    }
}

std::string label_of(const Operation& operation) {
    if (const auto* launch = std::get_if<StoredLaunch>(&operation)) {
        return launch->view().compiled->name;
    }
    if (const auto* copy = std::get_if<RangeCopy>(&operation)) {
        return "copy " + describe_bytes(copy->to.bytes);
    }
    return "fill " + describe_bytes(std::get<RangeFill>(operation).to.bytes);
}

FlowStep::FlowStep(Operation bound) : operation(std::move(bound)) {
    const auto add = [&](const Access& access) { accesses.push_back(access); };
    if (const auto* launch = std::get_if<StoredLaunch>(&operation)) {
        for_each_access(launch->view(), {}, add);
    } else if (const auto* copy = std::get_if<RangeCopy>(&operation)) {
        std::ranges::for_each(accesses_of(*copy), add);
    } else {
        std::ranges::for_each(accesses_of(std::get<RangeFill>(operation)), add);
    }
}

}  // namespace weft::detail
