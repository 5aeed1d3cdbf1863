#include "compiler/frontend/captures/capture_table.hpp"

#include <algorithm>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"

namespace weft::detail::frontend {
namespace {

/// A chain of references that is longer than this goes round in a circle.
constexpr std::size_t max_entries = 1024;

Parameter parameter_for(const TypeLayout& object) {
    return {.size = static_cast<std::uint32_t>(
                std::clamp<std::uint64_t>(object.size / 8, 1, UINT32_MAX))};
}

}  // namespace

CaptureTable::CaptureTable(const ir::Kernel& kernel, const LaunchTypes& types,
                           const std::vector<bool>& objects)
    : own_parameters_(kernel.parameters.size()) {
    for (std::size_t i = 0; i < own_parameters_; ++i) {
        Entry& entry = entries_.emplace_back(Entry{.parameter = kernel.parameters[i]});
        if (entry.parameter.binding != Binding::value) {
            continue;
        }
        entry.referent = types.parameters.at(i)->referent();
        entry.kind = objects.at(i) || entry.referent->is_linked ? Kind::in_place : Kind::bytes;
        entry.whole = {.name = {"", i + 1 < own_parameters_ ? kernel.describe_parameter(i) : ""},
                       .type = entry.referent.get()};
    }
}

std::optional<std::uint32_t> CaptureTable::object_number(const llvm::Value& value) const {
    const std::optional<std::uint32_t> number = argument_number(value);
    return number && entries_.at(*number).is_object() ? number : std::nullopt;
}

std::uint32_t CaptureTable::add(std::uint32_t holder, std::uint64_t key, Entry entry) {
    const auto [found, is_new] = numbers_.try_emplace({entry.kind, holder, key}, entries_.size());
    if (is_new) {
        entries_.push_back(std::move(entry));
    }
    return found->second;
}

std::uint32_t CaptureTable::follow(std::uint32_t object, const Leaf& link,
                                   const llvm::Instruction& user) {
    if (link.is_deep_copy) {
        throw Refusal(ErrorCode::copied_vec, user,
                      "captures the Vec " + link.name.text() + " by value, which copies it");
    }
    if (entries_.size() >= max_entries) {
        throw Refusal(ErrorCode::too_large, user, "captures more than 1,024 things");
    }
    Entry entry{.whole = {.name = link.name}, .holder = object, .offset = link.offset};
    if (const std::optional<HandleType>& handle = link.type->handle) {
        const bool is_param = handle->kind == HandleKind::param;
        const Kind buffer = handle->kind == HandleKind::field ? Kind::field : Kind::buffer;
        entry.kind = is_param ? Kind::param : buffer;
        // Whether it is written is known only once the kernel is translated.
        entry.parameter = {is_param ? Binding::value : Binding::span, !is_param, handle->size,
                           handle->alignment};
    } else {
        entry.kind = Kind::follow;
        entry.referent = link.type->referent();
        entry.whole.type = entry.referent.get();
        entry.parameter = parameter_for(*entry.referent);
    }
    return add(object, link.offset, std::move(entry));
}

std::uint32_t CaptureTable::tile_memory(std::uint64_t place, std::uint64_t count,
                                        Parameter parameter) {
    return add(0, place,
               {.kind = Kind::tile_memory,
                .parameter = parameter,
                .whole = {.name = {"", "a call of memory()"}},
                .offset = count});
}

llvm::Value* CaptureTable::address_of(std::uint32_t number, llvm::Function& entry) {
    Entry& captured = entries_.at(number);
    if (may_alias_ && captured.is_buffer()) {
        return opaque_capture(entry, number);
    }
    if (captured.global == nullptr) {
        captured.global = add_capture(*entry.getParent(), number, captured.parameter,
                                      captured.kind == Kind::param);
    }
    return captured.global;
}

void CaptureTable::declare(ir::Kernel& kernel) const {
    for (std::size_t i = kernel.parameters.size(); i < entries_.size(); ++i) {
        kernel.parameters.push_back(entries_[i].parameter);
        kernel.captured_names.push_back(entries_[i].whole.name.text());
    }
}

}  // namespace weft::detail::frontend
