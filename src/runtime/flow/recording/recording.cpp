#include "runtime/flow/recording/recording.hpp"

#include <fmt/core.h>

namespace weft::detail {

std::string Recording::first_use_of(std::size_t slot) const {
    const std::size_t step = slots[slot].first_step;
    if (step >= operations.size()) {
        return "the body";
    }
    std::string use = fmt::format("step {} ({})", step + 1, label_of(operations[step]));
    const auto* launch = std::get_if<StoredLaunch>(&operations[step]);
    if (launch == nullptr) {
        return use;
    }
    return fmt::format("{} of {}", launch->view().compiled->describe(slots[slot].first_argument),
                       use);
}

}  // namespace weft::detail
