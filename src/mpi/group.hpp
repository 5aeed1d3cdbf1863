// What stands behind a `Communicator`, and the rules that keep MPI from ending the process.
#pragma once

#include <span>

#include <weft/mpi.hpp>

namespace weft::detail {

/// MPI aborts if it is called before it has started or after it has ended.
bool is_mpi_running();

/// Throws `CommunicationError` with MPI's own words.
void check_mpi(const char* operation, int status);

/// A communicator of Weft's own, whose errors are returned.
class Line {
public:
    /// Calls `make` for a child of `parent`.
    Line(MPI_Comm parent, int (*make)(MPI_Comm, MPI_Comm*));
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;
    ~Line();

    MPI_Comm handle = MPI_COMM_NULL;
    int rank = 0;
    int size = 0;
};

struct RankGroup {
    RankGroup(MPI_Comm ranks, mpi::Transport transport);

    /// Throws `InvalidArgument` unless `range` can be moved now.
    static void require_usable(const char* operation, const BufferRange& range);

    bool is_direct(Device device) const;

    Line messages;
    /// For what all ranks call together, so that halos take none of the user's tags.
    Line collectives;
    Line machine;
    bool direct_on_cpu;
    bool direct_on_cuda;
};

/// The device of a machine's `local_rank`th rank, of those among `devices` that are like `model`.
Device device_for_rank(Device model, std::span<const Device> devices, int local_rank);

}  // namespace weft::detail
