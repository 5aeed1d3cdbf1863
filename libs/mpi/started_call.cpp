#include "mpi/started_call.hpp"

#include <optional>
#include <utility>

#include <fmt/core.h>

#include <weft/detail/components.hpp>

#include "mpi/deferred_error.hpp"

namespace weft {
namespace detail::messaging {
namespace {

/// Stands in for some of the program's elements while a call goes on. Its work has a stream of its
/// own, so that it waits for nothing that the program launches later.
struct StandIn {
    StandIn(const char* operation, const TypedRange& given, bool is_read)
        : original(given.range), stream(device_of(given.range)), values(given) {
        lending::check(operation, given.range);
        stream.run([&] {
            values.range = buffer.emplace(stream.device(), given.range.bytes).range();
            if (is_read) {
                copy(operation, values.range, given.range);
            }
        });
    }

    void write_back(const char* operation) const {
        copy(operation, original.range(), values.range);
    }

    Buffer original;
    Stream stream;
    std::optional<Buffer> buffer;
    TypedRange values;
};

/// Null if it can't be made. The ordinary call is then made at once, which tells the other ranks of
/// the same error.
std::shared_ptr<const StandIn> try_stand_in(const char* operation, const TypedRange& given,
                                            bool is_read) {
    try {
        return std::make_shared<StandIn>(operation, given, is_read);
    } catch (const Error&) {
        return nullptr;
    }
}

mpi::Request finished(const std::shared_ptr<const RankGroup>& group, int sender) {
    return start_call(group, false, [sender] { return sender; }, [] {});
}

}  // namespace

mpi::Request start_call(const std::shared_ptr<const RankGroup>& group, bool overlaps,
                        std::function<int()> move, std::function<void()> deliver) {
    auto call = std::make_unique<StartedCall>(StartedCall{group, {}, std::move(deliver)});
    const std::scoped_lock lock(group->started_mutex);
    // A finished task is kept, so this one gives up all that it holds when it runs.
    auto task = [earlier = group->last_started, move = std::move(move)]() mutable {
        const InStartedCall scope;
        if (const std::shared_future<int> before = std::move(earlier); before.valid()) {
            before.wait();
        }
        return std::exchange(move, nullptr)();
    };
    const auto policy = overlaps && group->is_threaded ? std::launch::async : std::launch::deferred;
    group->last_started = call->moved = std::async(policy, std::move(task)).share();
    return mpi::Request(std::move(call));
}

}  // namespace detail::messaging

namespace mpi {

using namespace detail::messaging;

Request::Request(std::unique_ptr<StartedCall> call) : call_(std::move(call)), sender_(no_rank) {}

Request::Request(Request&& other) noexcept = default;

Request& Request::operator=(Request&& other) noexcept {
    Request old(std::move(other));
    std::swap(call_, old.call_);
    std::swap(sender_, old.sender_);
    return *this;
}

Request::~Request() {
    const std::shared_ptr<const RankGroup> group = call_ != nullptr ? call_->group : nullptr;
    try {
        wait();
    } catch (const std::exception& error) {
        ignoring_errors([&] {
            CallGuard("Request", *group)
                .channel.leave(fmt::format("dropped a Request that had failed ({})", error.what()),
                               true);
        });
    }
}

int Request::wait() {
    if (const std::unique_ptr<StartedCall> call = std::move(call_)) {
        sender_ = call->moved.get();
        call->deliver();
    }
    return sender_;
}

Request Communicator::start_messages(const detail::MessageSpec& sent,
                                     const detail::MessageSpec& received, Integer tag) const {
    constexpr const char* name = "start_send_receive";
    const auto out = try_stand_in(name, sent.values, true);
    const auto in = try_stand_in(name, received.values, false);
    if (out == nullptr || in == nullptr) {
        return finished(group_, exchange_messages(sent, received, tag));
    }
    const auto move = [out, in, world = *this, to = sent.peer, from = received.peer, tag] {
        int sender = no_rank;
        const auto call = [&] {
            sender = world.exchange_messages({out->values, to}, {in->values, from}, tag);
        };
        in->stream.run([&] { out->stream.run(call); });
        return sender;
    };
    return start_call(group_, true, move, [in, receives = received.peer.value != no_rank] {
        if (receives) {
            in->write_back(name);
        }
    });
}

Request Communicator::start_reduction(const detail::TypedRange& values, Reduction reduction) const {
    constexpr const char* name = "start_all_reduce";
    const auto own = try_stand_in(name, values, true);
    if (own == nullptr) {
        reduce_values(values, reduction);
        return finished(group_, no_rank);
    }
    const auto move = [own, world = *this, reduction] {
        own->stream.run([&] { world.reduce_values(own->values, reduction); });
        return no_rank;
    };
    return start_call(group_, true, move, [own] { own->write_back(name); });
}

}  // namespace mpi
}  // namespace weft
