#include "compiler/frontend/agreement/captures.hpp"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>

#include "compiler/ir/names/kernel_pairing.hpp"

namespace weft::detail::frontend {
namespace {

using Kind = ir::Capture::Kind;
using Type = std::shared_ptr<const TypeLayout>;

struct Doubt {
    std::string what;
    std::string cure;
};

bool is_same_kind(const TypeLayout& ours, const TypeLayout& theirs) {
    return ours.is_record == theirs.is_record &&
           (ours.referent == nullptr) == (theirs.referent == nullptr) &&
           (ours.is_record ? ours.name == theirs.name || ours.name.empty() || theirs.name.empty()
                           : ours.size == theirs.size);
}

/// Whether the bytes of one can stand for those of the other.
bool has_same_layout(const TypeLayout& ours, const TypeLayout& theirs) {
    const auto is_same = [](const MemberLayout& a, const MemberLayout& b) {
        return a.name == b.name && a.offset == b.offset && a.width == b.width &&
               a.count == b.count && has_same_layout(*a.type, *b.type);
    };
    return is_same_kind(ours, theirs) && ours.size == theirs.size &&
           (ours.handle ||
            (!ours.is_closure && std::ranges::equal(ours.members, theirs.members, is_same)));
}

/// The host compiler's member for one of clang's.
const MemberLayout& counterpart(const TypeLayout& ours, const MemberLayout& member,
                                const TypeLayout& theirs) {
    std::vector<const MemberLayout*> found;
    for (const MemberLayout& other : theirs.members) {
        // g++ puts two underscores before the name of a capture.
        const bool is_named =
            other.name == member.name || (ours.is_closure && other.name == "__" + member.name);
        if (is_named && other.is_base == member.is_base) {
            found.push_back(&other);
        }
    }
    if (member.name.empty()) {
        // Bases and anonymous members are declared in one order for both.
        const auto is_alike = [&](const MemberLayout& other) {
            return other.name.empty() && other.is_base == member.is_base;
        };
        const std::size_t rank = std::count_if(ours.members.data(), &member, is_alike);
        const bool is_paired = std::cmp_equal(llvm::count_if(ours.members, is_alike), found.size());
        found = is_paired ? std::vector{found[rank]} : std::vector<const MemberLayout*>{};
    }
    const std::string name = member.name.empty() ? member.type->name : member.name;
    if (found.empty() && ours.is_closure) {
        throw Doubt{fmt::format("clang captures '{}', and the host compiler doesn't", name),
                    fmt::format("make it constexpr, or capture a copy: [&, {0} = {0}]", name)};
    }
    if (found.size() != 1 || found[0]->count != member.count || found[0]->width != member.width ||
        !is_same_kind(*member.type, *found[0]->type) || ours.is_union ||
        (member.width != 0 && found[0]->offset != member.offset)) {
        throw Doubt{fmt::format("the host compiler and clang lay '{}' out differently", name),
                    "copy what the kernel needs of it to a variable, and capture that"};
    }
    return *found[0];
}

/// A part of an object, as both compilers see it. Offsets are in bytes.
struct Part {
    const TypeLayout* ours;
    const TypeLayout* theirs;
    std::uint64_t our_offset = 0;
    std::uint64_t their_offset = 0;
};

/// Calls `visit` for the outermost parts in clang's bytes from `begin` up to `end` that `is_whole`
/// accepts.
void for_each_part(const Part& outer, std::uint64_t begin, std::uint64_t end,
                   llvm::function_ref<bool(const Part&)> is_whole,
                   llvm::function_ref<void(const Part&)> visit) {
    if (is_whole(outer)) {
        visit(outer);
        return;
    }
    if (const MemberLayout* pack = find_pack(*outer.ours)) {
        throw Doubt{fmt::format("the compilers don't say where they put the captured pack '{}'",
                                pack->name),
                    fmt::format("capture a tuple of it: [all = std::tie({}...)]", pack->name)};
    }
    for (const MemberLayout& member : outer.ours->members) {
        const std::uint64_t start = outer.our_offset + member.offset / 8;
        const std::uint64_t stop = outer.our_offset + (member.offset + member.size() + 7) / 8;
        if (member.type->is_empty() || start >= end || stop <= begin) {
            continue;
        }
        const MemberLayout& other = counterpart(*outer.ours, member, *outer.theirs);
        const std::uint64_t their_start = outer.their_offset + other.offset / 8;
        if (member.width != 0) {
            const TypeLayout bytes{.size = 8 * (stop - start)};
            visit({&bytes, &bytes, start, their_start});
            continue;
        }
        const std::uint64_t size = member.type->size / 8;
        for (std::uint64_t i = begin > start ? (begin - start) / size : 0;
             i < member.count && start + i * size < end; ++i) {
            for_each_part({member.type.get(), other.type.get(), start + i * size,
                           their_start + i * (other.type->size / 8)},
                          begin, end, is_whole, visit);
        }
    }
}

class Locator {
public:
    Locator(const LaunchTypes& by_clang, const LaunchTypes& by_host)
        : by_clang_(&by_clang), by_host_(&by_host), objects_(by_clang.parameters.size()) {}

    /// Throws `Doubt`.
    std::vector<ir::Capture> locate(const std::vector<ir::Capture>& captures) {
        for (const ir::Capture& capture : captures) {
            if (capture.kind == Kind::in_place) {
                auto& [ours, theirs] = objects_.at(capture.object);
                ours = by_clang_->parameters.at(capture.object)->referent();
                theirs = by_host_->parameters.at(capture.object)->referent();
                located_.emplace_back(capture).size = theirs->size / 8;
                follows_c_ &= ours->follows_c;
            } else if (capture.kind == Kind::tile_memory) {
                located_.push_back(capture);
            } else {
                capture.kind == Kind::bytes ? locate_bytes(capture) : locate_link(capture);
            }
        }
        return located_;
    }

    /// Whether C's rule fixes the layouts of all the objects that it has met.
    bool follows_c() const { return follows_c_; }

private:
    Part whole(const ir::Capture& capture) const {
        const auto& [ours, theirs] = objects_.at(capture.object);
        return {ours.get(), theirs.get()};
    }

    void locate_link(const ir::Capture& capture) {
        const auto is_leaf = [](const Part& part) {
            return !part.ours->is_record || part.ours->handle;
        };
        std::optional<Part> link;
        for_each_part(whole(capture), capture.offset, capture.offset + 1, is_leaf,
                      [&](const Part& part) { link = part; });
        located_.emplace_back(capture).offset = link.value().their_offset;
        if (capture.kind == Kind::follow) {
            objects_.emplace_back(link.value().ours->referent(), link.value().theirs->referent());
            follows_c_ &= objects_.back().first->follows_c;
        }
        const Part target = capture.kind == Kind::follow
                                ? Part{objects_.back().first.get(), objects_.back().second.get()}
                                : link.value();
        if (!is_same_kind(*target.ours, *target.theirs)) {
            throw Doubt{"the host compiler and clang give a capture different types",
                        "name its type where it is declared"};
        }
    }

    void locate_bytes(const ir::Capture& capture) {
        const std::uint64_t end = capture.offset + capture.size;
        const auto is_alike = [](const Part& part) {
            return has_same_layout(*part.ours, *part.theirs);
        };
        const std::size_t first = located_.size();
        for_each_part(whole(capture), capture.offset, end, is_alike, [&](const Part& part) {
            const std::uint64_t start = std::max(capture.offset, part.our_offset);
            ir::Capture piece = capture;
            piece.offset = part.their_offset + (start - part.our_offset);
            piece.size = std::min(end, part.our_offset + part.ours->size / 8) - start;
            piece.start += start - capture.offset;
            ir::Capture& last = located_.back();
            if (located_.size() > first && last.offset + last.size == piece.offset &&
                last.start + last.size == piece.start) {
                last.size += piece.size;
            } else {
                located_.push_back(piece);
            }
        });
    }

    const LaunchTypes* by_clang_;
    const LaunchTypes* by_host_;
    /// Clang's type and the host compiler's, for each entry of the launch's list.
    std::vector<std::pair<Type, Type>> objects_;
    std::vector<ir::Capture> located_;
    bool follows_c_ = true;
};

/// For each kernel, the host compiler's types of its launch, or null if that is in doubt.
std::vector<const LaunchTypes*> pair_launches(const ir::Module& kernels,
                                              const std::vector<KernelOrigin>& origins,
                                              const SharedTypes& by_host) {
    std::vector<ir::KernelName> names;
    names.reserve(origins.size());
    for (const KernelOrigin& origin : origins) {
        names.emplace_back(origin.symbol);
    }
    std::vector<ir::KernelName> launches;
    launches.reserve(by_host.launches.size());
    for (const auto& [symbol, types] : by_host.launches) {
        launches.emplace_back(symbol);
    }
    std::vector<const LaunchTypes*> paired(kernels.size());
    for (const auto& [name, launch] : llvm::zip(launches, by_host.launches)) {
        const auto found = ir::pair_up(name, launches, names, kernels);
        if (const auto* number = std::get_if<std::size_t>(&found)) {
            paired[*number] = &launch.second;
        }
    }
    return paired;
}

}  // namespace

std::vector<Disagreement> locate_captures(ir::Module& kernels,
                                          const std::vector<KernelOrigin>& origins,
                                          const SharedTypes& by_clang,
                                          llvm::function_ref<const SharedTypes&()> by_host) {
    std::vector<Disagreement> doubts;
    std::vector<std::string> said;
    std::vector<const LaunchTypes*> paired;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        ir::Kernel& kernel = kernels[i];
        if (origins[i].symbol.empty()) {
            kernel.captures = kernels[i - 1].captures;
            continue;
        }
        const LaunchTypes& ours = by_clang.launches.at(origins[i].symbol);
        try {
            Locator as_clang(ours, ours);
            std::vector<ir::Capture> located = as_clang.locate(kernel.captures);
            if (!as_clang.follows_c()) {
                paired = paired.empty() ? pair_launches(kernels, origins, by_host()) : paired;
                if (paired[i] == nullptr) {
                    throw Doubt{"it is in doubt which of the host compiler's lambdas this is",
                                "give clang++ -Xclang -fsycl-is-host, as weft_add_kernels does; or "
                                "make it a function object with a name of its own"};
                }
                located = Locator(ours, *paired[i]).locate(kernel.captures);
            }
            kernel.captures = std::move(located);
        } catch (const Doubt& doubt) {
            // One call may launch several kernels with the same lambda.
            const std::string what = fmt::format("in kernel '{}', {}", kernel.name, doubt.what);
            if (!llvm::is_contained(said, what)) {
                doubts.push_back({origins[i].launch, said.emplace_back(what), doubt.cure});
            }
        }
    }
    return doubts;
}

}  // namespace weft::detail::frontend
