#include "backends/cpu/host_kernel.hpp"

#include <cstring>
#include <memory_resource>

#include "support/errors.hpp"

namespace weft::detail::cpu {

using Content = ir::ArgumentField::Content;

HostKernel::HostKernel(const HostCode& code, std::span<const Parameter> parameters,
                       const ir::Specialization& facts)
    : is_unloaded_(code.is_unloaded),
      parameters_(parameters.begin(), parameters.end()),
      tile_{facts.tile[0], facts.tile[1], facts.tile[2]},
      layout_{.tile_size = facts.tile[0] * facts.tile[1] * facts.tile[2]} {
    const auto add = [&](Content content, std::size_t index, std::uint32_t size) {
        layout_.fields.push_back(
            {content, static_cast<std::uint32_t>(index), false, layout_.direct_bytes, size});
        layout_.direct_bytes += size;
    };
    for (std::size_t axis = 0; axis < 3; ++axis) {
        add(Content::extent, axis, sizeof(std::uint64_t));
    }
    for (std::uint32_t i = 0; i < parameters.size(); ++i) {
        const Parameter& parameter = parameters[i];
        if (parameter.is_buffer()) {
            add(Content::address, layout_.buffers.size(), sizeof(std::uint64_t));
            layout_.buffers.push_back({.argument = i, .written = parameter.written});
        }
        if (parameter.is_buffer() || parameter.binding == Binding::tile_memory) {
            add(Content::count, i, sizeof(std::uint64_t));
        } else {
            add(Content::value, i, parameter.size);
        }
    }
}

void HostKernel::run(std::span<const std::byte> block) const {
    if (is_unloaded_ != nullptr && is_unloaded_->load(std::memory_order_relaxed)) {
        fail<InvalidArgument>(
            "this flow launches a kernel of a library that has been unloaded, and the cpu device's "
            "code for it went with that library; record the flow again");
    }
    Scratch scratch;
    std::pmr::vector<void*> data(parameters_.size(), nullptr, &scratch);
    std::pmr::vector<std::size_t> counts(parameters_.size(), &scratch);
    ir::Invocation all{.data = data.data(), .counts = counts.data()};
    for (const ir::ArgumentField& field : layout_.fields) {
        void* place = nullptr;
        if (field.content == Content::address) {
            place = static_cast<void*>(&data[layout_.buffers[field.index].argument]);
        } else if (field.content == Content::count) {
            place = &counts[field.index];
        } else if (field.content == Content::extent) {
            place = &all.space[field.index];
        } else {
            place = scratch.allocate(field.size, parameters_[field.index].alignment);
            data[field.index] = place;
        }
        std::memcpy(place, &block[field.offset], field.size);
    }
    run_space(all);
}

void* const* HostKernel::with_tile_memory(void* const* data, const std::size_t* counts,
                                          Scratch& scratch) const {
    void** const own =
        std::pmr::polymorphic_allocator<>(&scratch).allocate_object<void*>(parameters_.size());
    for (std::size_t i = 0; const Parameter& parameter : parameters_) {
        own[i] = parameter.binding != Binding::tile_memory
                     ? data[i]
                     : scratch.allocate(std::max<std::size_t>(counts[i] * parameter.size, 1),
                                        std::max<std::size_t>(parameter.alignment, 64));
        ++i;
    }
    return own;
}

}  // namespace weft::detail::cpu
