// A stand-in for an Apple GPU. It has that GPU's limits and features, takes each kernel as far as
// Metal Shading Language, and runs nothing.
#pragma once

#include <cstdlib>
#include <memory>
#include <string>

#include <gtest/gtest.h>

#include "backends/interface/gpu_backend.hpp"
#include "metal.hpp"
#include "runtime/device/device_list.hpp"

namespace weft::test {

inline constexpr std::size_t apple_tile_memory = std::size_t{32} << 10;

struct Conversions {
    /// Throws unless it converts. Debian 12's SPIRV-Cross is too old for atomics on a buffer that
    /// is reached by its address.
    void add(const detail::ir::DeviceProgram& program) {
        const detail::ir::Kernel& kernel = program.kernel;
        if (std::ranges::any_of(kernel.code, [&](const detail::ir::Instruction& in) {
                return is_atomic(in.op) && kernel.roots[in.root].kind != detail::ir::RootKind::tile;
            })) {
            ++with_atomics;
            return;
        }
        EXPECT_NE(cli::convert_to_msl(program).find("kernel void main0("), std::string::npos);
        ++converted;
    }

    std::size_t converted = 0;
    std::size_t with_atomics = 0;
};

class AppleBackend final : public detail::Backend {
public:
    explicit AppleBackend(Conversions& conversions) : conversions_(conversions) {
        traits_.max_grid = {1U << 30, 1U << 30, 1U << 30};
    }

    std::unique_ptr<detail::Memory> allocate(std::size_t bytes, detail::Placement) override {
        return std::make_unique<Zeros>(bytes);
    }

    std::unique_ptr<detail::Queue> open_queue(void*) override { return std::make_unique<Idle>(); }

    detail::Executable build(const detail::HostCode&, const detail::ir::Kernel& kernel,
                             const detail::ir::Specialization& facts) override {
        detail::ir::DeviceProgram program = specialize(kernel, facts, cli::apple_target());
        EXPECT_LE(program.tile_memory_bytes, apple_tile_memory) << kernel.name;
        conversions_.add(program);
        return {std::move(program), std::make_unique<detail::DeviceKernel>()};
    }

    std::unique_ptr<detail::Memory> wrap(const NativeBuffer&, std::size_t) override { return {}; }
    std::shared_ptr<detail::Module> compile(const detail::Source&) override { return {}; }
    std::shared_ptr<detail::Module> load(std::string_view, bool) override { return {}; }

private:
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

    Conversions& conversions_;
};

/// `conversions` must outlast the launches on it.
inline Device apple_gpu(Conversions& conversions) {
    DeviceInfo info{.name = "Apple GPU",
                    .vendor = Vendor::apple,
                    .api = Api::vulkan,
                    .memory = std::size_t{8} << 30,
                    .max_buffer = std::size_t{4} << 30,
                    .max_tile_size = 1024,
                    .tile_memory = apple_tile_memory};
    detail::describe_target(info, cli::apple_target());
    const auto open = [&](detail::ModuleCompiler) {
        return std::make_unique<AppleBackend>(conversions);
    };
    return detail::enrol({{detail::Adapter{info, true, open}}}).devices.front();
}

}  // namespace weft::test
