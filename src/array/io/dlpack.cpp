#include <weft/dlpack.hpp>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "array/graph/access.hpp"
#include "array/graph/node.hpp"
#include "array/types/layout.hpp"
#include "runtime/device/device_list.hpp"
#include "runtime/execution/operation.hpp"
#include "support/errors.hpp"
#include "support/noncopyable.hpp"

namespace weft {
namespace detail {
namespace {

/// kDLBool, which headers before 0.8 lack.
constexpr std::uint8_t bool_code = 6;

DLDataType data_type_of(DType dtype) {
    std::uint8_t code = is_signed(dtype) ? kDLInt : kDLUInt;
    if (dtype == DType::bool_) {
        code = bool_code;
    } else if (is_real(dtype)) {
        code = dtype == DType::bf16 ? kDLBfloat : kDLFloat;
    }
    return {code, static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_for(DLDataType type) {
    for (int number = 0; number <= static_cast<int>(DType::f64); ++number) {
        const DLDataType known = data_type_of(static_cast<DType>(number));
        if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
            return static_cast<DType>(number);
        }
    }
    fail<InvalidArgument>("from_dlpack: Weft has no dtype of code {}, {} bits and {} lanes",
                          type.code, type.bits, type.lanes);
}

/// CUDA's devices go by the driver's number; those of the other APIs, by Weft's.
DLDevice name_of(Device device) {
    if (device.api() == Api::cpu) {
        return {kDLCPU, 0};
    }
    if (device.api() == Api::cuda) {
        return {kDLCUDA, static_cast<int>(device.native().index)};
    }
    const std::vector<Device>& devices = devices_of(device.api()).devices;
    const DLDeviceType type = device.api() == Api::opencl  ? kDLOpenCL
                              : device.api() == Api::metal ? kDLMetal
                                                           : kDLVulkan;
    return {type, static_cast<int>(std::ranges::find(devices, device) - devices.begin())};
}

Api api_for(DLDeviceType type) {
    switch (type) {
    case kDLCPU:
    case kDLCUDAHost: return Api::cpu;
    case kDLCUDA:
    case kDLCUDAManaged: return Api::cuda;
    case kDLOpenCL: return Api::opencl;
    case kDLMetal: return Api::metal;
    case kDLVulkan: return Api::vulkan;
    default:
        fail<InvalidArgument>("from_dlpack: Weft has no device of type {}", static_cast<int>(type));
    }
}

Device device_for(const DLDevice& name) {
    const Api api = api_for(name.device_type);
    for (const Device device : devices_of(api).devices) {
        if (api == Api::cpu || name_of(device).device_id == name.device_id) {
            return device;
        }
    }
    fail<InvalidArgument>("from_dlpack: there is no {} device {}", to_string(api), name.device_id);
}

/// Elsewhere `data` is a handle, which can't be added to.
bool has_pointers(Device device) { return device.api() == Api::cpu || device.api() == Api::cuda; }

/// `DLManagedTensorVersioned`, which headers before 1.0 lack. Later versions of 1 keep this layout.
struct VersionedTensor {
    static constexpr std::uint64_t read_only = 1;

    std::uint32_t major = 1;
    std::uint32_t minor = 0;
    void* manager_ctx = nullptr;
    void (*deleter)(VersionedTensor*) = nullptr;
    std::uint64_t flags = 0;
    DLTensor dl_tensor;
};

// In these two, `Managed` is either form of tensor.

template <class Managed>
struct Export {
    static void release(Managed* tensor) { delete static_cast<Export*>(tensor->manager_ctx); }

    Array array;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    Managed tensor{.dl_tensor = {.device = {kDLCPU, 0}}};
};

/// Releases a tensor, once it has been given one.
template <class Managed>
struct Import : NonCopyable {
    ~Import() {
        if (tensor != nullptr && tensor->deleter != nullptr) {
            tensor->deleter(tensor);
        }
    }

    Managed* tensor = nullptr;
};

Layout layout_of(const DLTensor& tensor, std::size_t element_size) {
    if (tensor.ndim < 0 || tensor.ndim > int{max_rank} ||
        (tensor.ndim > 0 && tensor.shape == nullptr)) {
        fail<InvalidArgument>("from_dlpack: expected a shape of 0 to {} axes, got {}{}", max_rank,
                              tensor.ndim, tensor.shape == nullptr ? " and a null pointer" : "");
    }
    const Shape shape(std::span(tensor.shape, static_cast<std::size_t>(tensor.ndim)));
    check_shape("from_dlpack", shape, element_size);
    Layout layout = row_major(shape);
    if (tensor.strides == nullptr || shape.elements() == 0) {
        return layout;
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        // The limit lets the spans of all axes be added, and counted in bytes.
        constexpr std::int64_t limit = std::int64_t{1} << 54;
        std::int64_t span = 0;
        if (__builtin_mul_overflow(tensor.strides[axis], shape[axis] - 1, &span) || span > limit ||
            span < -limit) {
            fail<InvalidArgument>("from_dlpack: the stride {} of axis {} reaches past any memory",
                                  tensor.strides[axis], axis);
        }
        layout.strides[axis] = shape[axis] == 1 ? layout.strides[axis] : tensor.strides[axis];
    }
    return layout;
}

template <class Managed>
Managed* export_array(const Array& array, bool written) {
    refuse_while_recording("to_dlpack");
    const MaterializedArray placed = materialize("to_dlpack", array, written);
    const NativeBuffer native = native_of(placed.range);
    const Device device = array.device();
    device.wait();

    auto owner = std::make_unique<Export<Managed>>();
    owner->array = array;
    owner->shape.assign(array.shape().begin(), array.shape().end());
    owner->strides.assign(array.strides().begin(), array.strides().end());
    DLTensor& tensor = owner->tensor.dl_tensor;
    const std::size_t offset = static_cast<std::size_t>(placed.origin) * size_of(array.dtype());
    if (has_pointers(device)) {
        tensor.data = static_cast<std::byte*>(native.pointer) + offset;
    } else {
        tensor.data = native.handle;
        tensor.byte_offset = native.offset + offset;
    }
    tensor.device = name_of(device);
    tensor.ndim = static_cast<int>(array.rank());
    tensor.dtype = data_type_of(array.dtype());
    tensor.shape = owner->shape.data();
    tensor.strides = owner->strides.data();
    owner->tensor.manager_ctx = owner.get();
    owner->tensor.deleter = &Export<Managed>::release;
    return &owner.release()->tensor;
}

void check_not_null(const void* tensor) {
    if (tensor == nullptr) {
        fail<InvalidArgument>("from_dlpack: the tensor is null");
    }
}

template <class Managed>
Array import_tensor(Managed* tensor, bool writable) {
    const auto owner = std::make_shared<Import<Managed>>();
    // One of Weft's own comes back as the array that it was, with no wrapping to wait for.
    if (tensor->deleter == &Export<Managed>::release) {
        owner->tensor = tensor;
        return static_cast<Export<Managed>*>(tensor->manager_ctx)->array;
    }
    const DLTensor& given = tensor->dl_tensor;
    const DType dtype = dtype_for(given.dtype);
    const Device device = device_for(given.device);
    Layout layout = layout_of(given, size_of(dtype));
    const OffsetRange offsets = offset_range(layout);
    if (given.data == nullptr && offsets.count != 0) {
        fail<InvalidArgument>("from_dlpack: the tensor's data is null");
    }
    layout.offset = -offsets.lowest;

    const std::size_t start = given.byte_offset - layout.offset * size_of(dtype);
    NativeBuffer native{nullptr, given.data, start};
    if (has_pointers(device)) {
        native = {reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(given.data) + start)};
    }
    Array array = array_over(
        Buffer::wrap(device, native, offsets.count * size_of(dtype), size_of(dtype), owner), dtype,
        layout, writable);
    owner->tensor = tensor;
    return array;
}

}  // namespace
}  // namespace detail

DLManagedTensor* to_dlpack(const Array& array) {
    return detail::export_array<DLManagedTensor>(array, true);
}

DLManagedTensorVersioned* to_dlpack_versioned(const Array& array) {
    const bool writable = detail::ArrayAccess::node(array).writable &&
                          !detail::repeats(detail::ArrayAccess::layout(array));
    auto* const tensor = detail::export_array<detail::VersionedTensor>(array, writable);
    tensor->flags = writable ? 0 : detail::VersionedTensor::read_only;
    return reinterpret_cast<DLManagedTensorVersioned*>(tensor);
}

Array from_dlpack(DLManagedTensor* tensor) {
    detail::check_not_null(tensor);
    return detail::import_tensor(tensor, true);
}

template <std::same_as<DLManagedTensorVersioned> Tensor>
Array from_dlpack(Tensor* tensor) {
    detail::check_not_null(tensor);
    auto* const given = reinterpret_cast<detail::VersionedTensor*>(tensor);
    if (given->major != 1) {
        detail::fail<InvalidArgument>("from_dlpack: expected version 1 of DLPack, got {}.{}",
                                      given->major, given->minor);
    }
    return detail::import_tensor(given, (given->flags & detail::VersionedTensor::read_only) == 0);
}

template Array from_dlpack(DLManagedTensorVersioned* tensor);

DLManagedTensor* Array::to_dlpack() const { return weft::to_dlpack(*this); }

Array Array::from_dlpack(DLManagedTensor* tensor) { return weft::from_dlpack(tensor); }

}  // namespace weft
