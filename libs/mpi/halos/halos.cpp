// The halos at the two ends of a `Vec`.
#include <vector>

#include "common/errors.hpp"
#include "mpi/halos/halo_edges.hpp"

namespace weft {

void mpi::Communicator::swap_halos(const detail::TypedRange& field, Integer width,
                                   Boundary boundary) const {
    using namespace detail::messaging;
    const CallGuard call("exchange_halos", *group_);
    const bool is_ring = boundary == Boundary::periodic;
    CollectiveSignature signature{CollectiveSignature::Collective::exchange_halos,
                                  is_ring ? 1U : 0U, 0, TypeSignature(field.type)};
    std::size_t bytes = 0;
    std::vector<HaloEdge> edges;
    DeferredError failure;
    failure.attempt([&] {
        const detail::BufferRange& all = field.range;
        detail::lending::check(call.operation, all);
        if (3 * checked_width(width) > static_cast<double>(field.size())) {
            common::fail<InvalidArgument>(
                "exchange_halos: expected two halos of {} elements and as many between them, and "
                "the field has {} in all",
                width.value, field.size());
        }
        signature.count = static_cast<std::size_t>(width.value);
        bytes = signature.count * field.type.size;
        const auto strip = [&](std::size_t offset) { return part(all, offset, bytes); };
        edges.reserve(2);
        if (is_ring || rank() > 0) {
            edges.emplace_back(call, strip(bytes), strip(0), (rank() + size() - 1) % size(), 0, 1);
        }
        if (is_ring || rank() + 1 < size()) {
            edges.emplace_back(call, strip(all.bytes - 2 * bytes), strip(all.bytes - bytes),
                               (rank() + 1) % size(), 1, 0);
        }
    });
    swap_edges(call, signature, failure, edges, bytes);
}

}  // namespace weft
