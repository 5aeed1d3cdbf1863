#pragma once

#include <cstddef>
#include <utility>

#include "backends/interface/backend.hpp"
#include "backends/opencl/loader.hpp"

namespace weft::detail::opencl {

struct OpenclMemory final : Memory {
    explicit OpenclMemory(OwnedBuffer owned, std::size_t offset = 0) : buffer(std::move(owned)) {
        native = {.handle = buffer.get(), .offset = offset};
        address = offset;
        address_space = buffer.get();
    }

    ~OpenclMemory() override {
        if (host != nullptr) {
            cl().clEnqueueUnmapMemObject(mapped_on, buffer.get(), host, 0, nullptr, nullptr);
            cl().clFinish(mapped_on);
        }
    }

    cl_int map(cl_command_queue queue, std::size_t bytes) {
        cl_int status = CL_SUCCESS;
        mapped_on = queue;
        host = static_cast<std::byte*>(cl().clEnqueueMapBuffer(queue, buffer.get(), CL_TRUE,
                                                               CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                                               0, nullptr, nullptr, &status));
        return status;
    }

    OwnedBuffer buffer;
    cl_command_queue mapped_on = nullptr;
};

}  // namespace weft::detail::opencl
