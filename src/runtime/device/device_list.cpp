#include "runtime/device/device_list.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>

#include "backends/interface/hardware.hpp"
#include "backends/registry.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace weft::detail {
namespace {

bool is_vendors_own(Api api) { return api == Api::cuda || api == Api::metal; }

/// Lower is better.
auto rank(const Adapter& adapter) {
    const DeviceInfo& info = adapter.info;
    // APIs disagree about a card's memory by a few per cent, which must not reorder equal cards.
    const auto gibibytes = static_cast<long long>(info.memory >> 30);
    return std::tuple(info.software, info.api == Api::cpu, adapter.integrated,
                      !is_vendors_own(info.api), info.software ? info.api : Api::cpu, -gibibytes);
}

/// Among the ways to reach one GPU, higher is better.
auto offer_of(Device device) {
    const DeviceInfo& info = device.info();
    return std::tuple(is_vendors_own(info.api), std::popcount(info.features),
                      info.api == Api::opencl);
}

/// The best of `devices` that is the same processor as `device`.
Device best_way_to(Device device, std::span<const Device> devices) {
    Device best = device;
    for (const Device other : devices) {
        if (same_processor(device.info(), other.info()) && offer_of(other) > offer_of(best)) {
            best = other;
        }
    }
    return best;
}

std::optional<Device> select_by_api(std::string_view text,
                                    FunctionRef<const ApiDevices&(Api)> list) {
    const std::size_t colon = text.find(':');
    std::size_t number = 0;
    if (colon != std::string_view::npos && !parse_number(text.substr(colon + 1), number)) {
        return std::nullopt;
    }
    for (const Api api : all_apis) {
        if (text.substr(0, colon) == to_string(api) && number < list(api).devices.size()) {
            return list(api).devices[number];
        }
    }
    return std::nullopt;
}

std::optional<Device> select_by_identity(const std::string& text,
                                         FunctionRef<const ApiDevices&(Api)> list) {
    const std::optional<std::string> uuid = parse_uuid(text);
    const std::optional<std::string> pci_id = parse_pci_id(text);
    std::vector<Device> matches;
    for (const Api api : all_apis) {
        std::ranges::copy_if(list(api).devices, std::back_inserter(matches), [&](Device device) {
            const DeviceInfo& info = device.info();
            return info.uuid == uuid || info.pci_id == pci_id ||
                   (!info.software && text == lower_case(to_string(info.vendor)));
        });
        // No other API ranks above CUDA, so the other drivers can stay unloaded.
        if (!matches.empty() && matches.front().api() == Api::cuda) {
            break;
        }
    }
    return matches.empty() ? std::nullopt : std::optional(distinct_processors(matches).front());
}

std::string describe_choices(FunctionRef<const ApiDevices&(Api)> list) {
    std::string text;
    for (const Api api : all_apis) {
        for (const Device device : list(api).devices) {
            const DeviceInfo& info = device.info();
            const std::string identity = fmt::format("{} {}", info.pci_id, info.uuid);
            text += fmt::format("\n  {} {}", to_string(device), trim(identity));
        }
        for (const std::string& problem : list(api).problems) {
            text += fmt::format("\n  ({}: {})", to_string(api), problem);
        }
    }
    return text;
}

}  // namespace

ApiDevices enrol(Listing listing) {
    // Equal ranks keep the order in which they were listed.
    std::multimap<decltype(rank({})), Adapter> ranking;
    for (const Adapter& adapter : listing.adapters) {
        ranking.emplace(rank(adapter), adapter);
    }
    ApiDevices enrolled{.problems = std::move(listing.problems)};
    for (auto& [place, adapter] : ranking) {
        apply_overrides(adapter.info);
        const Api api = adapter.info.api;
        std::string id =
            api == Api::cpu ? "cpu" : fmt::format("{}:{}", to_string(api), enrolled.devices.size());
        enrolled.devices.emplace_back(*new DeviceState(std::move(adapter), std::move(id)));
    }
    return enrolled;
}

const ApiDevices& devices_of(Api api) {
    struct ListedApi {
        std::mutex mutex;
        const ApiDevices* listed = nullptr;
    };
    static auto& slots = *new std::array<ListedApi, all_apis.size()>;
    ListedApi& slot = slots.at(static_cast<std::size_t>(api));
    const std::scoped_lock lock(slot.mutex);
    if (slot.listed == nullptr) {
        slot.listed = new ApiDevices(enrol(list_adapters(api)));
    }
    return *slot.listed;
}

bool same_processor(const DeviceInfo& first, const DeviceInfo& second) {
    if (first.software || second.software) {
        return false;
    }
    // NVIDIA's APIs agree on UUIDs, and the partitions of one card share its PCI id. Other
    // vendors' drivers may each make up a UUID of their own.
    const bool have_uuids = !first.uuid.empty() && !second.uuid.empty();
    const bool have_pci_ids = !first.pci_id.empty() && !second.pci_id.empty();
    if (first.api == second.api && first.driver == second.driver) {
        // One driver may be installed twice, and so list a device twice. Its distinct devices
        // differ in their UUIDs or in their PCI ids.
        return have_uuids && have_pci_ids && first.uuid == second.uuid &&
               first.pci_id == second.pci_id;
    }
    if (have_uuids && (first.vendor == Vendor::nvidia || !have_pci_ids)) {
        return first.uuid == second.uuid;
    }
    return have_pci_ids && first.pci_id == second.pci_id;
}

std::vector<Device> distinct_processors(std::span<const Device> devices) {
    const auto rank_of = [](Device device) { return rank(device.state().adapter); };
    std::vector<Device> distinct;
    for (const Device device : devices) {
        const auto is_same = [&](Device other) {
            return other == device || same_processor(device.info(), other.info());
        };
        if (std::ranges::none_of(distinct, is_same)) {
            const Device best = best_way_to(device, devices);
            distinct.insert(std::ranges::upper_bound(distinct, rank_of(best), {}, rank_of), best);
        }
    }
    return distinct;
}

std::vector<Device> similar_devices(Device model, std::span<const Device> devices) {
    std::vector<Device> similar = distinct_processors(devices);
    std::erase_if(similar, [&](Device device) {
        return device.info().software != model.info().software ||
               device.state().adapter.integrated != model.state().adapter.integrated;
    });
    return similar;
}

Device select_device(std::string_view text, FunctionRef<const ApiDevices&(Api)> list) {
    const std::string wanted = lower_case(trim(text));
    if (const std::optional<Device> device = select_by_api(wanted, list)) {
        return *device;
    }
    if (const std::optional<Device> device = select_by_identity(wanted, list)) {
        return *device;
    }
    fail<InvalidArgument>(
        "no device matches \"{}\"; name an API, api:number, a vendor, a UUID or a PCI id of:{}",
        text, describe_choices(list));
}

}  // namespace weft::detail
