#include "mpi/group.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <locale>
#include <sstream>
#include <utility>
#include <vector>

#include "common/errors.hpp"
#include "mpi/channel_registry.hpp"
#include "mpi/deferred_error.hpp"

namespace weft::detail::messaging {
namespace {

/// Stands for every group's `is_in_use`, where MPI allows one call at a time.
constinit std::atomic<bool> is_mpi_in_use = false;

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

constinit thread_local bool is_in_started_call = false;

void finish_started_calls(const RankGroup& group) {
    if (is_in_started_call) {
        return;
    }
    std::unique_lock lock(group.started_mutex);
    const std::shared_future<int> last = group.last_started;
    lock.unlock();
    if (last.valid()) {
        last.wait();
    }
}

}  // namespace

InStartedCall::InStartedCall() : outer_(std::exchange(is_in_started_call, true)) {}

InStartedCall::~InStartedCall() { is_in_started_call = outer_; }

RankGroup::RankGroup(MPI_Comm ranks, mpi::Transport transport)
    : channel(open_channel(checked_ranks(ranks))),
      direct_on_host(transport != mpi::Transport::staged),
      direct_on_cuda(transport == mpi::Transport::direct ||
                     (transport == mpi::Transport::automatic && is_cuda_aware())),
      exceptions(std::uncaught_exceptions()) {
    const PrivateComm machine(channel->comm().handle, split_by_machine);
    local_rank = machine.rank;
    local_size = machine.size;
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    is_threaded = level == MPI_THREAD_MULTIPLE;
}

RankGroup::~RankGroup() { close_channel(channel, std::uncaught_exceptions() > exceptions); }

bool RankGroup::is_direct(Device device) const {
    return device.info().profile.host ? direct_on_host
                                      : device.api() == Api::cuda && direct_on_cuda;
}

CallGuard::CallGuard(const char* name, const RankGroup& ranks)
    : operation(name),
      group(ranks),
      channel(*ranks.channel),
      is_in_use_(ranks.is_threaded ? ranks.is_in_use : is_mpi_in_use) {
    finish_started_calls(group);
    require_running(operation);
    if (is_in_use_.exchange(true)) {
        group.was_contended = true;
    } else if (group.was_contended) {
        end();
    } else {
        channel.set_operation(operation);
        return;
    }
    require_uncontended();
}

CallGuard::~CallGuard() { end(); }

void CallGuard::end() noexcept {
    // The refused call could tell nobody, so any rank may be waiting for it.
    if (group.was_contended) {
        ignoring_errors([&] { channel.leave("has communicated from two threads at once", true); });
    }
    is_in_use_ = false;
}

void CallGuard::require_uncontended() const {
    if (group.was_contended) {
        fail<InvalidArgument>("{}: two threads have communicated at once; {}", operation,
                              group.is_threaded ? "give each a Communicator of its own"
                                                : "start MPI with MPI_THREAD_MULTIPLE");
    }
}

}  // namespace weft::detail::messaging

namespace weft::mpi {

Communicator::Communicator(MPI_Comm ranks, Transport transport)
    : group_(std::make_shared<detail::messaging::RankGroup>(ranks, transport)) {}

int Communicator::rank() const { return group_->channel->comm().rank; }

int Communicator::size() const { return group_->channel->comm().size; }

int Communicator::local_rank() const { return group_->local_rank; }

int Communicator::local_size() const { return group_->local_size; }

Device Communicator::device() const {
    const Device current = Device::current();
    const char* const variable = std::getenv("WEFT_DEVICE");
    std::string named;
    std::istringstream(variable != nullptr ? variable : "") >> named;
    std::ranges::transform(named, named.begin(),
                           [](char c) { return std::tolower(c, std::locale::classic()); });
    if (!named.empty() && named != to_string(current.api())) {
        return current;
    }
    const std::vector<Device> similar = current.similar();
    return similar.at(local_rank() % similar.size());
}

bool Communicator::is_direct(Device device) const { return group_->is_direct(device); }

}  // namespace weft::mpi
