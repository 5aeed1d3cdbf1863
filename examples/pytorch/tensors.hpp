// Lends NumPy's arrays and PyTorch's tensors to Weft. Nothing here is particular to one kernel.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <utility>

#include <weft/weft.hpp>

namespace tensors {

namespace nb = nanobind;

/// By device and `CUstream`. They are kept, since destroying one waits for its work. The GIL
/// guards them.
inline std::map<std::pair<std::uint32_t, std::uintptr_t>, weft::Stream> streams;

inline weft::Array import_array(nb::handle source) {
    if (!nb::hasattr(source, "__dlpack__")) {
        throw nb::type_error("expected a NumPy array or a PyTorch tensor");
    }
    // Weft will join PyTorch's stream, so -1 asks PyTorch to order nothing.
    const bool is_cuda = nb::cast<bool>(nb::getattr(source, "is_cuda", nb::bool_(false)));
    const nb::object export_tensor = source.attr("__dlpack__");
    const nb::object capsule = is_cuda ? export_tensor(nb::arg("stream") = -1) : export_tensor();
    void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
    if (tensor == nullptr) {
        throw nb::python_error();
    }
    weft::Array array = weft::from_dlpack(static_cast<DLManagedTensor*>(tensor));
    // By this name the capsule knows that Weft will call the deleter.
    PyCapsule_SetName(capsule.ptr(), "used_dltensor");
    return array;
}

inline weft::Stream current_stream(weft::Device device) {
    const std::uint32_t index = device.native().index;
    const nb::object theirs = nb::module_::import_("torch.cuda").attr("current_stream")(index);
    // PyTorch calls CUDA's default stream 0, and the driver also takes 1 for it.
    const auto handle =
        std::max<std::uintptr_t>(nb::cast<std::uintptr_t>(theirs.attr("cuda_stream")), 1);
    const std::pair key(index, handle);
    if (!streams.contains(key)) {
        streams.emplace(key, weft::Stream::wrap(device, reinterpret_cast<void*>(handle)));
    }
    return streams.at(key);
}

/// Calls `body` with an `Array` over the memory of `source`. On the cpu its work has ended on
/// return. Through CUDA it is on PyTorch's current stream, like PyTorch's own, and nothing waits.
void use(nb::handle source, auto body) {
    weft::Array array = import_array(source);
    const weft::Device device = array.device();
    if (nb::hasattr(source, "is_cuda")) {
        // Autograd may have saved the old values, and must then refuse to use them.
        nb::module_::import_("torch.autograd.graph").attr("increment_version")(source);
    }
    if (device.api() == weft::Api::cpu) {
        const nb::gil_scoped_release unlocked;
        body(array);
        device.wait();
        return;
    }
    if (!nb::hasattr(source, "is_cuda")) {
        throw nb::type_error("on a GPU, expected a PyTorch tensor, whose stream is known");
    }
    const weft::Stream stream = current_stream(device);
    const nb::gil_scoped_release unlocked;
    stream.run([&] { body(array); });
    // Dropping the array would wait for the kernel, so a thread of Weft's drops it afterwards.
    stream.mark().then([kept = std::move(array)] {});
}

/// Call it once, when the module is loaded.
inline void prepare() {
    nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
        try {
            std::rethrow_exception(thrown);
        } catch (const weft::InvalidArgument& error) {
            PyErr_SetString(PyExc_ValueError, error.what());
        }
    });
    // A tensor's deleter may need Python, so the last must run before Python ends.
    nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
        const auto used = std::exchange(streams, {});
        const nb::gil_scoped_release unlocked;
        for (const auto& [key, stream] : used) {
            try {
                stream.wait();
            } catch (const weft::KernelFault& fault) {
                // Python ignores what a handler throws. Weft prints it, and fails the exit.
                stream.mark().then([fault] { throw fault; });
            }
        }
    }));
}

}  // namespace tensors
