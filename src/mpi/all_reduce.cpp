// MPI leaves it undefined what happens if ranks differ about a collective, or if one leaves it. So
// before each piece they vote on the call, and on whether all can go on.
#include <array>

#include "mpi/first_failure.hpp"
#include "mpi/group.hpp"
#include "mpi/port.hpp"
#include "runtime/errors.hpp"

namespace weft {
namespace detail {
namespace {

constexpr const char* all_reduce_name = "all_reduce";

struct Element {
    const char* name;
    MPI_Datatype type;
    std::size_t size;
};

Element element_of(std::int64_t summable) {
    return std::array<Element, 6>{{{"i32", MPI_INT32_T, 4},
                                   {"u32", MPI_UINT32_T, 4},
                                   {"f32", MPI_FLOAT, 4},
                                   {"i64", MPI_INT64_T, 8},
                                   {"u64", MPI_UINT64_T, 8},
                                   {"f64", MPI_DOUBLE, 8}}}
        .at(summable);
}

struct Operator {
    const char* name;
    MPI_Op op;
};

Operator operator_of(std::int64_t reduction) {
    return std::array<Operator, 4>{
        {{"sum", MPI_SUM}, {"product", MPI_PROD}, {"min", MPI_MIN}, {"max", MPI_MAX}}}
        .at(reduction);
}

/// The least and the greatest of the ranks' values, once the vote has taken the maximum of both.
struct Spread {
    explicit Spread(std::int64_t value) : negated_least(-value), greatest(value) {}

    bool is_unanimous() const { return -negated_least == greatest; }

    std::int64_t negated_least;
    std::int64_t greatest;
};

struct Ballot {
    Spread type;
    Spread reduction;
    Spread count;
    std::int64_t failed_rank = -1;
};

/// Returns only if every rank goes on.
void vote(const Line& line, Ballot ballot, const FirstFailure& failure) {
    ballot.failed_rank = failure ? line.rank : -1;
    check_mpi(all_reduce_name,
              MPI_Allreduce(MPI_IN_PLACE, &ballot, sizeof(ballot) / sizeof(std::int64_t),
                            MPI_INT64_T, MPI_MAX, line.handle));
    failure.throw_if_any();
    if (ballot.failed_rank >= 0) {
        fail<mpi::CommunicationError>("all_reduce: rank {} failed to give its values",
                                      ballot.failed_rank);
    }
    const auto require_unanimous = [](const char* what, const Spread& spread, auto describe) {
        if (!spread.is_unanimous()) {
            fail<mpi::CommunicationError>("all_reduce: the ranks differ in {}, such as {} and {}",
                                          what, describe(-spread.negated_least),
                                          describe(spread.greatest));
        }
    };
    require_unanimous("type", ballot.type, [](auto type) { return element_of(type).name; });
    require_unanimous("reduction", ballot.reduction, [](auto op) { return operator_of(op).name; });
    require_unanimous("length", ballot.count, [](auto count) { return count; });
}

}  // namespace
}  // namespace detail

void mpi::Communicator::reduce_bytes(const detail::BufferRange& values, detail::Summable type,
                                     Reduction reduction) const {
    using namespace detail;
    RankGroup::require_usable(all_reduce_name, values);
    const Element element = element_of(static_cast<std::int64_t>(type));
    const Operator chosen = operator_of(static_cast<std::int64_t>(reduction));
    const Ballot ballot{Spread(static_cast<std::int64_t>(type)),
                        Spread(static_cast<std::int64_t>(reduction)),
                        Spread(static_cast<std::int64_t>(values.bytes / element.size))};
    const Line& line = group_->collectives;
    Port port(all_reduce_name, *group_, values);
    FirstFailure failure;
    failure.attempt([&] { port.await_values(); });
    if (values.bytes == 0) {
        vote(line, ballot, failure);
    }
    for (std::size_t offset = 0; offset < values.bytes; offset += piece_bytes) {
        void* piece = nullptr;
        failure.attempt([&] {
            port.values(offset);
            piece = port.room(offset);
        });
        vote(line, ballot, failure);
        const auto count = static_cast<int>(piece_at(offset, values.bytes) / element.size);
        check_mpi(all_reduce_name,
                  MPI_Allreduce(MPI_IN_PLACE, piece, count, element.type, chosen.op, line.handle));
        failure.attempt([&] { port.deliver(offset); });
    }
    failure.throw_if_any();
}

}  // namespace weft
