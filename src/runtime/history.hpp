// Hazards: which earlier work an access to a range of memory must follow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace weft::detail {

/// The bytes [begin, end) of one block, read or written.
struct Footprint {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool written = false;

    bool overlaps(const Footprint& other) const { return begin < other.end && other.begin < end; }
    bool covers(const Footprint& other) const { return begin <= other.begin && other.end <= end; }
    bool conflicts_with(const Footprint& other) const {
        return (written || other.written) && overlaps(other);
    }
};

/// The accesses to one block that later ones may have to follow. `Who` names the work that made
/// one: a place in a stream, or a node of a flow.
template <class Who>
struct History {
    struct Use {
        Footprint footprint;
        Who who;
    };

    template <class Visit>
    void for_each_conflict(const Footprint& footprint, Visit visit) const {
        for (const Use& use : uses) {
            if (use.footprint.conflicts_with(footprint)) {
                visit(use.who);
            }
        }
    }

    /// Adds an access that follows all its conflicts. A write stands for the uses that it covers.
    void add(const Footprint& footprint, const Who& who) {
        if (footprint.written) {
            std::erase_if(uses, [&](const Use& use) { return footprint.covers(use.footprint); });
        }
        uses.push_back({footprint, who});
    }

    std::vector<Use> uses;
};

}  // namespace weft::detail
