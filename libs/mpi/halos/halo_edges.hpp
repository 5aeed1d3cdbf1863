// A halo exchange. All ranks agree on it, and not just neighbours. Otherwise the ranks near an
// error would throw while the rest went on, and could neither repeat the step nor skip it without
// getting another step's halo.
#pragma once

#include <cstddef>
#include <vector>

#include "mpi/agreement.hpp"
#include "mpi/message_buffer.hpp"

namespace weft::detail::messaging {

/// What a rank sends to one neighbour, and the equally long part of its halo that it gets back.
struct HaloEdge {
    /// `side` numbers the directions, and `opposite` is the way back. Only those tell a rank's
    /// neighbours apart in a ring of one or two.
    HaloEdge(const CallGuard& call, const BufferRange& own_strip, const BufferRange& halo_strip,
             int rank, int side, int opposite);

    MessageBuffer own;
    MessageBuffer halo;
    int neighbour;
    int sent_tag;
    int received_tag;
    /// Of the present chunk.
    const void* values = nullptr;
    void* destination = nullptr;
};

/// Throws `InvalidArgument` unless it is a whole number of 0 or more.
double checked_width(mpi::Integer width);

/// `longest` is the same on all ranks, and no edge of any has more bytes.
void swap_edges(const CallGuard& call, const CollectiveSignature& signature, DeferredError& failure,
                std::vector<HaloEdge>& edges, std::size_t longest);

}  // namespace weft::detail::messaging
