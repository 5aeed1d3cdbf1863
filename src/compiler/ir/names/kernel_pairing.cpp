#include "compiler/ir/names/kernel_pairing.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace weft::detail::ir {
namespace {

/// `view` gives a name as it is to be compared, given the variables of a kernel's lambdas.
std::variant<std::size_t, Unpaired> pair_by(const auto& view, const KernelName& wanted,
                                            std::span<const KernelName> launches,
                                            std::span<const KernelName> names,
                                            const Module& kernels) {
    bool ties = false;
    const KernelName& own = view(wanted, {});
    std::set<std::vector<unsigned>> host;
    for (const KernelName& launch : launches) {
        const KernelName& name = view(launch, {});
        ties |= name.resembles(own) && !host.insert(name.ordinals()).second;
    }
    std::map<std::vector<unsigned>, std::size_t> device;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const Identity& identity = kernels[i].identity;
        const KernelName& name = view(names[i], identity.variables);
        if (name.resembles(view(wanted, identity.variables))) {
            const std::vector<unsigned>& order = identity.lambda_order;
            ties |= !device.emplace(order.empty() ? name.ordinals() : order, i).second;
        }
    }
    if (device.empty()) {
        return Unpaired::missing;
    }
    if (ties || host.size() != device.size()) {
        return Unpaired::ambiguous;
    }
    const auto rank = std::distance(host.begin(), host.find(own.ordinals()));
    return std::next(device.begin(), rank)->second;
}

}  // namespace

std::variant<std::size_t, Unpaired> pair_up(const KernelName& wanted,
                                            std::span<const KernelName> launches,
                                            std::span<const KernelName> names,
                                            const Module& kernels) {
    using Variables = std::span<const std::string>;
    const auto whole = [](const KernelName& name, Variables /*variables*/) -> const KernelName& {
        return name;  // NOLINT(bugprone-return-const-ref-from-parameter): it is never a temporary.
    };
    const auto outline = [](const KernelName& name, Variables variables) {
        return name.outline(variables);
    };
    const auto found = pair_by(whole, wanted, launches, names, kernels);
    const bool is_missing = found == decltype(found)(Unpaired::missing);
    return is_missing ? pair_by(outline, wanted, launches, names, kernels) : found;
}

}  // namespace weft::detail::ir
