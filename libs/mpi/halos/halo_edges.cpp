#include "mpi/halos/halo_edges.hpp"

#include <cmath>

#include "common/errors.hpp"

namespace weft::detail::messaging {
namespace {

void swap_chunks(const CallGuard& call, const std::vector<HaloEdge*>& edges, std::size_t offset) {
    MPI_Comm comm = call.channel.comm().handle;
    std::vector<MPI_Request> requests(2 * edges.size(), MPI_REQUEST_NULL);
    try {
        for (std::size_t i = 0; const HaloEdge* edge : edges) {
            const auto bytes = static_cast<int>(chunk_size(offset, edge->own.bytes()));
            check_mpi(call.operation, MPI_Irecv(edge->destination, bytes, MPI_BYTE, edge->neighbour,
                                                edge->received_tag, comm, &requests.at(i++)));
            check_mpi(call.operation, MPI_Isend(edge->values, bytes, MPI_BYTE, edge->neighbour,
                                                edge->sent_tag, comm, &requests.at(i++)));
        }
        check_mpi(call.operation, MPI_Waitall(static_cast<int>(requests.size()), requests.data(),
                                              MPI_STATUSES_IGNORE));
    } catch (const std::exception&) {
        for (std::size_t i = 0; i < edges.size(); ++i) {
            edges[i]->halo.abandon(requests.at(2 * i));
            edges[i]->own.abandon(requests.at(2 * i + 1));
        }
        throw;
    }
}

}  // namespace

HaloEdge::HaloEdge(const CallGuard& call, const BufferRange& own_strip,
                   const BufferRange& halo_strip, int rank, int side, int opposite)
    : own(call, own_strip, MessageBuffer::Direction::send),
      halo(call, halo_strip, MessageBuffer::Direction::receive),
      neighbour(rank),
      sent_tag(first_halo_tag + side),
      received_tag(first_halo_tag + opposite) {
    own.await_values();
    halo.await_destination();
}

double checked_width(mpi::Integer width) {
    if (!std::isgreaterequal(width.value, 0) || width.value != std::floor(width.value)) {
        fail<InvalidArgument>("exchange_halos: expected a whole width of 0 or more, and got {}",
                              width.value);
    }
    return width.value;
}

void swap_edges(const CallGuard& call, const CollectiveSignature& signature, DeferredError& failure,
                std::vector<HaloEdge>& edges, std::size_t longest) {
    // Those that reach the present chunk.
    std::vector<HaloEdge*> moving;
    const auto prepare = [&](std::size_t offset) {
        moving.clear();
        for (HaloEdge& edge : edges) {
            if (offset < edge.own.bytes()) {
                edge.values = edge.own.values(offset);
                edge.destination = edge.halo.destination(offset);
                moving.push_back(&edge);
            }
        }
    };
    const auto swap = [&](std::size_t offset) { swap_chunks(call, moving, offset); };
    const auto deliver = [&](std::size_t offset) {
        for (HaloEdge* edge : moving) {
            edge->halo.deliver(offset);
        }
    };
    run_collective(call, signature, failure, longest, {prepare, swap, deliver});
}

}  // namespace weft::detail::messaging
