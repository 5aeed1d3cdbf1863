// The objects that commands use.
#pragma once

#include <set>

#include "language.hpp"
#include "objects.hpp"

namespace stand_in {

Object* the_device();

/// Its bytes are mapped twice. The GPU's mapping is open only while a pass has the buffer resident.
struct Buffer final : Object {
    Buffer(UInt bytes, UInt storage);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() override;
    const Methods& methods() const override;

    void set_resident(bool is_resident) const;

    UInt length;
    UInt storage_mode;
    std::byte* host;
    std::byte* on_gpu;
};

struct ResidencySet final : Object {
    const Methods& methods() const override;

    std::map<Object*, Ref<Buffer>> wanted;
    /// As they were at the last `commit`.
    std::map<Object*, Ref<Buffer>> members;
};

struct Pipeline final : Object {
    explicit Pipeline(CompiledKernel compiled) : kernel(std::move(compiled)) {}
    const Methods& methods() const override;

    CompiledKernel kernel;
};

// The device's methods that make kernels.
Object* new_library(const std::string& source, Object* options, Object** error);
Object* new_pipeline(Object* descriptor, UInt options, Object** reflection, Object** error);
Object* new_archive(Object* descriptor, Object** error);

}  // namespace stand_in
