// A device that compiles kernels and runs nothing, for hardware that is not there. All that the
// host reads from it is zero.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include <gtest/gtest.h>

#include "backends/interface/gpu_backend.hpp"
#include "compiler/targets/print.hpp"
#include "runtime/device/device_list.hpp"

namespace weft::test {

using Compile = std::function<void(const detail::ir::DeviceProgram&)>;

class StandInBackend final : public detail::Backend {
public:
    StandInBackend(const detail::ir::Target& target, std::size_t tile_memory, Compile compile)
        : target_(target), tile_memory_(tile_memory), compile_(std::move(compile)) {
        target_.math_library = detail::codegen::math_library;
        traits_.max_grid = {1U << 30, 1U << 30, 1U << 30};
    }

    std::unique_ptr<detail::Memory> allocate(std::size_t bytes, detail::Placement) override {
        return std::make_unique<Zeros>(bytes);
    }

    std::unique_ptr<detail::Queue> open_queue(void*) override { return std::make_unique<Idle>(); }

    detail::Executable build(const detail::HostCode&, const detail::ir::Kernel& kernel,
                             const detail::ir::Specialization& facts) override {
        detail::ir::DeviceProgram program = specialize(kernel, facts, target_);
        EXPECT_LE(program.tile_memory_bytes, tile_memory_) << kernel.name;
        compile_(program);
        return {std::move(program), std::make_unique<detail::DeviceKernel>()};
    }

    std::unique_ptr<detail::Memory> wrap(const NativeBuffer&, std::size_t) override { return {}; }
    std::shared_ptr<detail::Module> compile(const detail::Source&) override { return {}; }
    std::shared_ptr<detail::Module> load(std::string_view, bool) override { return {}; }
    detail::MatrixBackend* matrix_backend() override { return &blank_maps_; }

private:
    struct BlankMaps final : detail::MatrixBackend {
        const char* library_problem() override { return "a stand-in has no library"; }
        bool takes(DType /*input*/) const override { return false; }
        std::unique_ptr<detail::GemmCommand> plan_gemm(const detail::GemmProblem&) override {
            return {};
        }
        std::unique_ptr<detail::NativeCommand> native_kernel(const detail::Module&,
                                                             const std::string&,
                                                             std::size_t) override {
            return {};
        }
        void encode_tiled_map(void*, const detail::TensorLayout&,
                              std::span<const unsigned>) override {}
        void encode_im2col_map(void*, const detail::TensorLayout&,
                               const detail::Im2colWindows&) override {}
        void replace_map_address(void*, std::uint64_t) override {}
    };

    struct Zeros final : detail::Memory {
        explicit Zeros(std::size_t bytes) {
            host = static_cast<std::byte*>(std::calloc(bytes, 1));
            address = reinterpret_cast<std::uintptr_t>(host);
        }
        ~Zeros() override { std::free(host); }
    };

    struct Past final : detail::Event {
        bool done() const override { return true; }
        void wait() const override {}
        double seconds_since(const Event&) const override { return 0; }
    };

    struct Idle final : detail::Queue {
        /// What the host reads back is zero, and not what an upload left in the staging memory.
        void execute(const detail::Command& command) override {
            if (const auto* copy = std::get_if<detail::Copy>(&command)) {
                std::fill_n(copy->to->host + copy->to_offset, copy->bytes, std::byte{});
            }
        }
        std::unique_ptr<detail::Event> record(bool) override { return std::make_unique<Past>(); }
        void wait(const detail::Event&) override {}
        void* native() const override { return nullptr; }
    };

    detail::ir::Target target_;
    std::size_t tile_memory_;
    Compile compile_;
    BlankMaps blank_maps_;
};

/// `info` gives the device's name and limits. `compile` is called with each kernel that it builds.
inline Device stand_in(DeviceInfo info, const detail::ir::Target& target, const Compile& compile) {
    info.memory = info.max_buffer = std::size_t{4} << 30;
    detail::describe_target(info, target);
    const auto open = [=](detail::ModuleCompiler) {
        return std::make_unique<StandInBackend>(target, info.tile_memory, compile);
    };
    return detail::enrol({{detail::Adapter{info, true, open}}}).devices.front();
}

}  // namespace weft::test
