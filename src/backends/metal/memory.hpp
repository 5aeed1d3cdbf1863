#pragma once

#include <mutex>
#include <utility>

#include "backends/interface/backend.hpp"
#include "backends/metal/frameworks.hpp"

namespace weft::detail::metal {

/// The buffers that stay wired into RAM, so that the system neither pages nor compresses them.
class ResidencySet : NonCopyable {
public:
    explicit ResidencySet(Id device) {
        const AutoreleasePool pool;
        Id error = nullptr;
        set_.reset(
            mtl().new_residency_set(device, make(mtl().MTLResidencySetDescriptor).get(), &error));
        if (set_ == nullptr) {
            fail<DeviceError>("Metal can't make a residency set: {}", describe_error(error));
        }
        mtl().request_residency(set_.get());
    }

    Id handle() const { return set_.get(); }

    void change(Id buffer, bool is_member) {
        const AutoreleasePool pool;
        const std::scoped_lock lock(mutex_);
        (is_member ? mtl().add_allocation : mtl().remove_allocation)(set_.get(), buffer);
        mtl().commit(set_.get());
    }

private:
    std::mutex mutex_;
    Owned set_;
};

struct MetalMemory final : Memory {
    explicit MetalMemory(Owned owned, std::size_t offset = 0) : buffer(std::move(owned)) {
        if (mtl().storage_mode(buffer.get()) == shared_storage) {
            host = static_cast<std::byte*>(mtl().contents(buffer.get())) + offset;
        }
        native = {.pointer = host, .handle = buffer.get(), .offset = offset};
        address = mtl().gpu_address(buffer.get()) + offset;
    }

    ~MetalMemory() override {
        if (wired_in != nullptr) {
            wired_in->change(buffer.get(), false);
        }
    }

    Owned buffer;
    ResidencySet* wired_in = nullptr;
};

inline Id buffer_of(const Memory& memory) { return static_cast<Id>(memory.native.handle); }

}  // namespace weft::detail::metal
