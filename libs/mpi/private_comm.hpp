// MPI ends the process at an error, by default. These turn its errors into exceptions instead.
#pragma once

#include <weft/mpi.hpp>

namespace weft::detail::messaging {

/// MPI aborts if it is called before it has started or after it has ended.
bool is_mpi_running();

bool is_mpi_finalised();

/// Throws `InvalidArgument` unless MPI is running.
void require_running(const char* operation);

/// Throws `CommunicationError` with MPI's own words.
void check_mpi(const char* operation, int status);

/// Whether `request` has ended, which makes it null.
bool has_ended(const char* operation, MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE);

/// While it lives, errors on one of the program's communicators are returned.
class ReturnedErrors {
public:
    explicit ReturnedErrors(MPI_Comm ranks);
    ReturnedErrors(const ReturnedErrors&) = delete;
    ReturnedErrors& operator=(const ReturnedErrors&) = delete;
    ~ReturnedErrors();

private:
    MPI_Comm ranks_;
    MPI_Errhandler handler_ = MPI_ERRHANDLER_NULL;
};

/// A communicator of Weft's own, whose errors are returned.
class PrivateComm {
public:
    /// Calls `make` for a child of `parent`.
    PrivateComm(MPI_Comm parent, int (*make)(MPI_Comm, MPI_Comm*));
    PrivateComm(const PrivateComm&) = delete;
    PrivateComm& operator=(const PrivateComm&) = delete;
    ~PrivateComm();

    MPI_Comm handle = MPI_COMM_NULL;
    int rank = 0;
    int size = 0;
};

/// The MPI tags on a private communicator. The user's tags travel inside packets.
enum InternalTag : std::uint8_t { packet_tag, chunk_tag, first_halo_tag };

}  // namespace weft::detail::messaging
