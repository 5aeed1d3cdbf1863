// Launches a `NativeCommand` as a kernel is launched, so that hazards, flows and the profiler see
// it.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "algorithms/matmul/product.hpp"
#include "backends/interface/backend.hpp"
#include "runtime/device/context.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/execution/operation.hpp"

namespace weft::detail::matmul {

inline MatrixBackend& matrix_backend(Device device) {
    return *device.state().context().backend->matrix_backend();
}

inline bool has_wgmma(Device device) {
    return device.info().profile.matrix_instructions == MatrixInstructions::wgmma;
}

/// The address of the element whose indices are all 0.
inline std::uint64_t address_of(const Operand& operand, std::size_t element_size) {
    return detail::address_of(operand.range) + operand.matrix.origin * element_size;
}

/// Scratch memory for a batch of matrices whose rows are `pitch` apart.
struct ScratchMatrices {
    ScratchMatrices(Device device, const Sizes& sizes, std::size_t pitch, std::size_t element_bytes)
        : buffer(device, sizes.batches() * sizes.m * pitch * element_bytes),
          operand{buffer.range(), {0, pitch, 1}} {
        std::size_t stride = sizes.m * pitch;
        for (std::size_t axis = 0; axis < batch_rank; stride *= sizes.batch.at(axis++)) {
            operand.matrix.batch.at(axis) = sizes.batch.at(axis) > 1 ? stride : 0;
        }
    }

    Buffer buffer;
    Operand operand;
};

/// The arguments of one launch: a block of bytes, and the ranges that the addresses in it reach.
class NativeLaunch {
public:
    NativeLaunch(Device device, std::span<const std::byte> block) : device_(device) {
        parameters_.push_back({Binding::value, false, static_cast<std::uint32_t>(block.size())});
        arguments_.push_back({.value = block.data()});
    }

    /// Declares a range that the command reads or writes, through the address that lies `offset`
    /// bytes into the block. Each launch of one command must add the same offsets, so an unused
    /// range is added empty.
    void add(const BufferRange& range, bool written, std::size_t offset) {
        offsets_.push_back(offset);
        parameters_.push_back({Binding::span, written, 1});
        arguments_.push_back(
            {.buffer = range.bytes != 0 ? range : BufferRange{&device_.state().empty_storage}});
    }

    std::shared_ptr<CompiledKernel> compile(std::string name,
                                            std::unique_ptr<NativeCommand> command,
                                            std::uint32_t threads) const {
        const std::uint32_t bytes = parameters_[0].size;
        ir::DeviceProgram program;
        program.fields = {{ir::ArgumentField::Content::value, 0, false, 0, bytes}};
        program.direct_bytes = bytes;
        std::vector<DriverArgument> operands;
        for (std::uint32_t i = 1; i < parameters_.size(); ++i) {
            program.buffers.push_back({.argument = i, .written = parameters_[i].written});
            operands.push_back({DriverArgument::Kind::memory, nullptr, i - 1, 0});
        }
        auto built = std::make_shared<CompiledKernel>(
            device_.state(), std::move(name), std::vector(parameters_.begin(), parameters_.end()),
            Executable{std::move(program), std::move(command)}, TileExtents{threads, 1, 1});
        built->operands = std::move(operands);
        // A flow may move the buffers. The first shift is that of the block itself.
        built->relocate = [offsets = std::vector(offsets_.begin(), offsets_.end())](auto block,
                                                                                    auto shifts) {
            for (std::size_t i = 0; i < offsets.size(); ++i) {
                std::uint64_t address = 0;
                std::memcpy(&address, &block[offsets[i]], sizeof(address));
                address += shifts[i + 1];
                std::memcpy(&block[offsets[i]], &address, sizeof(address));
            }
        };
        return built;
    }

    /// Launches `blocks` tiles. The profiler shows `sizes` as the launch's space.
    void run(const std::shared_ptr<const CompiledKernel>& compiled, const Sizes& sizes,
             std::size_t blocks) const {
        perform(Launch{compiled, {sizes.m, sizes.n, sizes.k}, {blocks, 1, 1}, arguments_});
    }

private:
    Device device_;
    Scratch scratch_;
    std::pmr::vector<Parameter> parameters_{&scratch_};
    std::pmr::vector<Argument> arguments_{&scratch_};
    std::pmr::vector<std::size_t> offsets_{&scratch_};
};

}  // namespace weft::detail::matmul
