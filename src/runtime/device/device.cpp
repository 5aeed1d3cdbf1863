#include <weft/device.hpp>

#include <ostream>

#include "runtime/device/device_list.hpp"
#include "runtime/diagnostics/profiler.hpp"
#include "runtime/memory/write_observer.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace weft {
namespace {

using detail::all_apis;
using detail::devices_of;

constinit thread_local detail::DeviceState* chosen = nullptr;

Device default_device() {
    const std::string setting = detail::environment("WEFT_DEVICE");
    if (!setting.empty()) {
        try {
            return Device::select(setting);
        } catch (const InvalidArgument& error) {
            detail::fail<InvalidArgument>("WEFT_DEVICE: {}", error.what());
        }
    }
    // Nothing ranks above a discrete GPU on CUDA, so the other drivers can stay unloaded.
    const std::vector<Device>& cuda = devices_of(Api::cuda).devices;
    return !cuda.empty() && !cuda.front().state().adapter.integrated ? cuda.front()
                                                                     : Device::all().front();
}

std::optional<Device> find_via(Device device, Api api) {
    if (api == device.api()) {
        return device;
    }
    if (device.api() != Api::cpu && !device.info().software) {
        for (const Device other : devices_of(api).devices) {
            if (detail::same_processor(device.info(), other.info())) {
                return other;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<Device> Device::all() {
    std::vector<Device> devices;
    for (const Api api : all_apis) {
        const std::vector<Device>& listed = devices_of(api).devices;
        devices.insert(devices.end(), listed.begin(), listed.end());
    }
    return detail::distinct_processors(devices);
}

Device Device::select(std::string_view text) { return detail::select_device(text, &devices_of); }

Device Device::current() {
    if (chosen != nullptr) {
        return Device(*chosen);
    }
    static const Device fallback = default_device();
    return fallback;
}

void Device::set_current(Device device) { chosen = device.state_; }

std::vector<std::string> Device::problems(Api api) { return devices_of(api).problems; }

std::vector<Api> Device::apis() const {
    std::vector<Api> reaching(all_apis.begin(), all_apis.end());
    std::erase_if(reaching, [&](Api api) { return !find_via(*this, api); });
    return reaching;
}

Device Device::via(Api api) const {
    if (const std::optional<Device> device = find_via(*this, api)) {
        return *device;
    }
    detail::fail<InvalidArgument>("via: {} does not reach {}", to_string(api), to_string(*this));
}

std::vector<Device> Device::similar() const {
    return detail::similar_devices(*this, devices_of(api()).devices);
}

const DeviceInfo& Device::info() const { return state_->info(); }

const std::string& Device::id() const { return state_->id; }

MemoryUse Device::memory() const {
    const detail::Context& context = state_->context();
    MemoryUse use = context.allocator.use();
    if (context.is_staged()) {
        context.staging.report(use);
    }
    return use;
}

void Device::reset_peak() const { state_->context().allocator.reset_peak(); }

void Device::clear_cache() const {
    detail::WriteObserver::current().reclaim_memory(*state_, detail::Urgency::now);
    state_->context().clear_caches();
}

bool Device::can_wire() const { return state_->context().backend->traits().can_wire; }

std::size_t Device::set_memory_limit(std::size_t bytes) const {
    return state_->context().allocator.set_memory_limit(bytes);
}

std::size_t Device::set_cache_limit(std::size_t bytes) const {
    return state_->context().allocator.set_cache_limit(bytes);
}

std::size_t Device::set_wired_limit(std::size_t bytes) const {
    detail::Context& context = state_->context();
    return context.is_staged() ? context.staging.set_limit(bytes)
                               : context.allocator.set_wired_limit(bytes);
}

void Device::start_capture(const std::string& path) const {
    detail::Context& context = state_->context();
    const bool is_for_xcode = path.ends_with(".gputrace");
    const bool was_free =
        !context.traces_gpu &&
        (is_for_xcode ? !detail::is_captured(context.scheduler)
                      : detail::start_capture(context.scheduler, path, to_string(*this)));
    if (!was_free) {
        detail::fail<InvalidArgument>("start_capture: {} is already being captured", id());
    }
    if (is_for_xcode) {
        // A trace holds only the command buffers that begin and end within it.
        wait();
        context.backend->start_gpu_trace(path);
        context.traces_gpu = true;
    }
    detail::trace_memory(context.scheduler, context.allocator);
}

void Device::stop_capture() const {
    detail::Context& context = state_->context();
    if (context.traces_gpu.exchange(false)) {
        for (const detail::Ticket end :
             context.scheduler.ends(detail::Scheduler::WaitScope::own_work)) {
            detail::best_effort([&] { context.scheduler.wait(end); });
        }
        context.backend->stop_gpu_trace();
    } else if (!detail::stop_capture(context.scheduler)) {
        detail::fail<InvalidArgument>("stop_capture: {} is not being captured", id());
    }
}

NativeDevice Device::native() const { return state_->context().backend->traits().native; }

std::string to_string(Device device) {
    return fmt::format("{} ({})", device.id(), device.info().name);
}

std::ostream& operator<<(std::ostream& stream, Device device) {
    return stream << to_string(device);
}

}  // namespace weft
