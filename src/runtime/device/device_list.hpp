// The machine's devices. Each API is started when it is first asked about, and no sooner.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weft/device.hpp>

#include "runtime/device/device_state.hpp"

namespace weft::detail {

/// In order of preference.
inline constexpr std::array all_apis{Api::cuda, Api::metal, Api::opencl, Api::vulkan, Api::cpu};

struct ApiDevices {
    /// Best first.
    std::vector<Device> devices;
    std::vector<std::string> problems;
};

/// Ranks and numbers what an API's drivers listed.
ApiDevices enrol(Listing listing);

const ApiDevices& devices_of(Api api);

/// Whether two devices, of different APIs or drivers, are one piece of hardware.
bool same_processor(const DeviceInfo& first, const DeviceInfo& second);

/// The first of each processor among `devices`: GPUs best first, the CPU, software drivers.
std::vector<Device> distinct_processors(std::span<const Device> devices);

/// `Device::similar`, among `devices`.
std::vector<Device> similar_devices(Device model, std::span<const Device> devices);

/// `Device::select`, among the devices that `list` gives.
Device select_device(std::string_view text, FunctionRef<const ApiDevices&(Api)> list);

}  // namespace weft::detail
