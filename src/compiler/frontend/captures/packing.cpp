#include "compiler/frontend/captures/packing.hpp"

#include <llvm/ADT/STLExtras.h>
#include <map>

#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/ir/dead_code.hpp"

namespace weft::detail::frontend {
namespace {

using Kind = ir::Capture::Kind;

/// Some bytes of an object, and where they lie in the packed value.
struct Piece {
    std::uint64_t end = 0;
    std::uint32_t alignment = 1;
    std::uint32_t packed = 0;
};

struct Use {
    bool is_used = false;
    bool is_written = false;
    bool is_indexed = false;
    /// By their first bytes.
    std::map<std::uint64_t, Piece> pieces;
    /// Its place in the launch's list of objects, and its final parameter.
    std::uint32_t object = 0;
    std::uint32_t parameter = 0;
};

class Packer {
public:
    Packer(const CaptureTable& captures, const ir::Kernel& kernel)
        : entries_(&captures.entries()),
          own_(captures.own_parameters()),
          uses_(entries_->size()),
          parameters_(kernel.parameters.begin(), kernel.parameters.begin() + own_) {}

    void note_uses(const ir::Kernel& kernel) {
        for (const ir::Instruction& in : kernel.code) {
            if (!has_root(in.op) || kernel.parameter_of(in.root) == nullptr) {
                continue;
            }
            const std::uint32_t number = kernel.roots[in.root].index;
            Use& use = uses_[number];
            use.is_used = true;
            use.is_written |= writes_memory(in.op);
            if (!entry(number).is_object()) {
                continue;
            }
            const ir::Instruction& offset = kernel.code[in.operands[0]];
            const std::uint64_t size = entry(number).parameter.size;
            if (offset.op == ir::Op::constant && offset.immediate < size &&
                in.bytes <= size - offset.immediate) {
                Piece& piece = use.pieces[offset.immediate];
                piece.end = std::max(piece.end, offset.immediate + in.bytes);
                piece.alignment = std::max<std::uint32_t>(piece.alignment, in.alignment);
            } else {
                use.is_indexed = true;
            }
        }
    }

    void plan() {
        // What holds a link comes before what the link leads to.
        for (std::size_t number = uses_.size(); number-- > own_;) {
            uses_[entry(number).holder].is_used |= uses_[number].is_used;
        }
        auto objects = static_cast<std::uint32_t>(own_);
        for (std::uint32_t number = 0; number < uses_.size(); ++number) {
            const CaptureTable::Entry& captured = entry(number);
            Use& use = uses_[number];
            use.object = use.parameter = number;
            ir::Capture capture{captured.kind, uses_[captured.holder].object, captured.offset};
            if (captured.kind == Kind::in_place) {
                steps_.push_back({Kind::in_place, number, 0, captured.parameter.size, number});
                parameters_[number] = {.size = sizeof(void*), .alignment = alignof(void*)};
            } else if (captured.kind == Kind::bytes || !use.is_used) {
                continue;
            } else if (captured.kind == Kind::follow) {
                use.object = objects++;
                steps_.push_back(capture);
            } else {
                if (captured.kind == Kind::tile_memory) {
                    capture = {.kind = captured.kind, .size = captured.offset};
                }
                Parameter parameter = captured.parameter;
                parameter.written &= use.is_written || !captured.is_buffer();
                capture.parameter = use.parameter = add(parameter, captured.whole.name.text());
                steps_.push_back(capture);
            }
            if (captured.is_object()) {
                use.is_indexed ? plan_whole(number) : plan_pieces(use);
            }
        }
    }

    void apply(ir::Kernel& kernel) const {
        const std::vector<ir::Root> before = kernel.roots;
        const auto packed_root = static_cast<std::uint32_t>(before.size());
        if (packed_) {
            kernel.roots.push_back({.kind = ir::RootKind::argument,
                                    .index = *packed_,
                                    .size = parameters_[*packed_].size,
                                    .alignment = parameters_[*packed_].alignment});
        }
        const auto is_packed = [&](const ir::Root& root) {
            return root.kind == ir::RootKind::argument && entry(root.index).is_object() &&
                   !uses_[root.index].is_indexed;
        };
        for (const auto& [root, old] : llvm::zip(kernel.roots, before)) {
            if (old.kind != ir::RootKind::argument) {
                continue;
            }
            // A root that is never accessed may still have given a pointer its tag.
            const bool is_gone = is_packed(old) || (old.index >= own_ && !uses_[old.index].is_used);
            root = is_gone ? ir::Root{.kind = ir::RootKind::table} : old;
            root.index = is_gone ? 0 : uses_[old.index].parameter;
        }
        kernel.parameters = parameters_;
        kernel.captured_names = names_;
        kernel.captures = steps_;
        ir::rewrite(kernel, [&](ir::Builder& b, ir::Instruction in, ir::Value) {
            if (is_access(in.op) && is_packed(before[in.root])) {
                const std::uint64_t offset = b.at(in.operands[0]).immediate;
                const auto& [start, piece] =
                    *std::prev(uses_[before[in.root].index].pieces.upper_bound(offset));
                in.root = packed_root;
                in.operands[0] = b.u64(piece.packed + offset - start);
            }
            return b.emit(in);
        });
        ir::remove_dead_code(kernel);
    }

private:
    const CaptureTable::Entry& entry(std::size_t number) const { return (*entries_)[number]; }

    std::uint32_t add(const Parameter& parameter, std::string name) {
        parameters_.push_back(parameter);
        names_.push_back(std::move(name));
        return static_cast<std::uint32_t>(parameters_.size() - 1);
    }

    void plan_whole(std::uint32_t number) {
        const std::uint32_t size = entry(number).parameter.size;
        const std::string name = entry(number).whole.name.text();
        if (size > max_value_bytes) {
            throw Refusal(ErrorCode::too_large,
                          "indexes an array in " + name + ", which is over 64 KiB");
        }
        Use& use = uses_[number];
        use.parameter = add({.size = size, .alignment = 8}, name);
        steps_.push_back({Kind::bytes, use.object, 0, size, use.parameter});
    }

    void plan_pieces(Use& use) {
        for (auto piece = use.pieces.begin(); piece != use.pieces.end(); ++piece) {
            auto& [start, joined] = *piece;
            for (auto next = std::next(piece);
                 next != use.pieces.end() && next->first <= joined.end;
                 next = use.pieces.erase(next)) {
                joined.end = std::max(joined.end, next->second.end);
                joined.alignment = std::max(joined.alignment, next->second.alignment);
            }
            if (!packed_) {
                packed_ = add({.alignment = 8}, "the captured values");
            }
            // Each access stays as well aligned as it was.
            std::uint32_t& size = parameters_[*packed_].size;
            joined.packed = size + (start - size) % joined.alignment;
            size = joined.packed + (joined.end - start);
            if (size > max_value_bytes) {
                throw Refusal(ErrorCode::too_large, "captures more than 64 KiB of values");
            }
            steps_.push_back(
                {Kind::bytes, use.object, start, joined.end - start, *packed_, joined.packed});
        }
    }

    const std::deque<CaptureTable::Entry>* entries_;
    std::size_t own_;
    std::vector<Use> uses_;
    std::vector<Parameter> parameters_;
    std::vector<std::string> names_;
    std::vector<ir::Capture> steps_;
    std::optional<std::uint32_t> packed_;
};

}  // namespace

void pack_captures(std::span<ir::Kernel> versions, const CaptureTable& captures) {
    if (llvm::all_of(captures.entries(), [](auto& entry) { return entry.kind == Kind::bytes; })) {
        return;
    }
    Packer packer(captures, versions.front());
    for (const ir::Kernel& kernel : versions) {
        packer.note_uses(kernel);
    }
    packer.plan();
    for (ir::Kernel& kernel : versions) {
        packer.apply(kernel);
    }
}

bool may_alias(const ir::Kernel& kernel) {
    const std::vector<Parameter>& parameters = kernel.parameters;
    return llvm::any_of(kernel.code, [&](const ir::Instruction& in) {
        if (!writes_memory(in.op) || !kernel.is_bound(in.root, Binding::span)) {
            return false;
        }
        // The other may be gone from the code, for the very reason that they were taken to differ.
        const std::size_t written = kernel.roots[in.root].index;
        for (std::size_t other = 0; other < parameters.size(); ++other) {
            if (other != written && std::max(other, written) >= kernel.own_parameters() &&
                parameters[other].binding == Binding::span &&
                parameters[other].size == parameters[written].size) {
                return true;
            }
        }
        return false;
    });
}

}  // namespace weft::detail::frontend
