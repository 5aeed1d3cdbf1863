#include "mpi/group.hpp"

#include <dlfcn.h>

#include <array>
#include <exception>
#include <utility>
#include <vector>

#include "runtime/device_list.hpp"
#include "runtime/errors.hpp"
#include "runtime/operation.hpp"
#include "runtime/text.hpp"

namespace weft {
namespace detail {
namespace {

/// Whether an exception has passed the session that started MPI. The next one takes its place.
constinit bool orphaned = false;

bool ask(int (*question)(int*)) {
    int answer = 0;
    question(&answer);
    return answer != 0;
}

void require_running(const char* operation) {
    if (!is_mpi_running()) {
        fail<InvalidArgument>("{}: MPI {}", operation,
                              ask(MPI_Finalized) ? "has been finalised"
                                                 : "has not been started; make an mpi::Session");
    }
}

MPI_Comm checked_ranks(MPI_Comm ranks) {
    require_running("Communicator");
    int joins_two_groups = 0;
    if (ranks != MPI_COMM_NULL) {
        check_mpi("Communicator", MPI_Comm_test_inter(ranks, &joins_two_groups));
    }
    if (ranks == MPI_COMM_NULL || joins_two_groups != 0) {
        fail<InvalidArgument>("Communicator: expected one group of ranks, and got {}",
                              ranks == MPI_COMM_NULL ? "MPI_COMM_NULL" : "an intercommunicator");
    }
    return ranks;
}

int split_by_machine(MPI_Comm parent, MPI_Comm* child) {
    return MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, child);
}

/// Open MPI and MPICH both answer this. It is looked up by name, since it is in no standard, and
/// since a cluster's MPI need not be the build of it that Weft was linked with.
bool is_cuda_aware() {
    auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    return query != nullptr && query() == 1;
}

}  // namespace

bool is_mpi_running() { return ask(MPI_Initialized) && !ask(MPI_Finalized); }

void check_mpi(const char* operation, int status) {
    if (status == MPI_SUCCESS) {
        return;
    }
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    fail<mpi::CommunicationError>("{}: MPI failed: {}", operation, text.data());
}

Line::Line(MPI_Comm parent, int (*make)(MPI_Comm, MPI_Comm*)) {
    // The parent's handler hears of a failure to make a child, which also inherits it.
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(parent, &handler);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    const int status = make(parent, &handle);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    check_mpi("Communicator", status);
    MPI_Comm_rank(handle, &rank);
    MPI_Comm_size(handle, &size);
}

Line::~Line() {
    if (is_mpi_running()) {
        MPI_Comm_free(&handle);
    }
}

RankGroup::RankGroup(MPI_Comm ranks, mpi::Transport transport)
    : messages(checked_ranks(ranks), MPI_Comm_dup),
      collectives(messages.handle, MPI_Comm_dup),
      machine(messages.handle, split_by_machine),
      direct_on_cpu(transport != mpi::Transport::staged),
      direct_on_cuda(transport == mpi::Transport::direct ||
                     (transport == mpi::Transport::automatic && is_cuda_aware())) {}

void RankGroup::require_usable(const char* operation, const BufferRange& range) {
    require_running(operation);
    refuse_while_recording(operation);
    check_fresh(operation, range);
}

bool RankGroup::is_direct(Device device) const {
    return device.api() == Api::cpu ? direct_on_cpu : device.api() == Api::cuda && direct_on_cuda;
}

Device device_for_rank(Device model, std::span<const Device> devices, int local_rank) {
    std::vector<Device> alike = distinct_processors(devices);
    std::erase_if(alike, [&](Device device) {
        return device.info().software != model.info().software ||
               device.state().adapter.integrated != model.state().adapter.integrated;
    });
    return alike.at(static_cast<std::size_t>(local_rank) % alike.size());
}

}  // namespace detail

namespace mpi {

Session::Session()
    : started_(std::exchange(detail::orphaned, false)), exceptions_(std::uncaught_exceptions()) {
    if (detail::ask(MPI_Finalized)) {
        throw InvalidArgument("Session: MPI has been finalised, and can't be started again");
    }
    if (!detail::ask(MPI_Initialized)) {
        int provided = 0;
        detail::check_mpi("Session",
                          MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided));
        started_ = true;
    }
}

Session::~Session() {
    if (!started_ || !detail::is_mpi_running()) {
        return;
    }
    detail::orphaned = std::uncaught_exceptions() > exceptions_;
    if (!detail::orphaned) {
        MPI_Finalize();
    }
}

Communicator::Communicator(MPI_Comm ranks, Transport transport)
    : group_(std::make_shared<detail::RankGroup>(ranks, transport)) {}

int Communicator::rank() const { return group_->messages.rank; }

int Communicator::size() const { return group_->messages.size; }

int Communicator::local_rank() const { return group_->machine.rank; }

int Communicator::local_size() const { return group_->machine.size; }

Device Communicator::device() const {
    const Device current = Device::current();
    const std::string named = detail::lower_case(detail::trim(detail::environment("WEFT_DEVICE")));
    if (!named.empty() && named != to_string(current.api())) {
        return current;
    }
    return detail::device_for_rank(current, detail::devices_of(current.api()).devices,
                                   local_rank());
}

bool Communicator::is_direct(Device device) const { return group_->is_direct(device); }

}  // namespace mpi
}  // namespace weft
