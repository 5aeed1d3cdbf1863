// An agreement spreads like a dissemination barrier (Hensgen, Finkel and Manber, "Two Algorithms
// for Barrier Synchronization", 1988): in round k, each rank sends a proposal to the rank 2^k
// places on. A proposal holds the sender's signature of the call, and the first veto that it has
// learnt of. With no veto, all the ranks that the sender has heard from, directly or not, have that
// same signature.
#include "mpi/agreement.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "common/errors.hpp"
#include "mpi/message_buffer.hpp"

namespace weft::detail::messaging {
namespace {

std::string option_name(const CollectiveSignature& signature) {
    return signature.collective == CollectiveSignature::Collective::all_reduce
               ? std::array{"sum", "product", "min", "max"}.at(signature.option)
               : std::array{"open", "periodic"}.at(signature.option);
}

std::string difference(const CollectiveSignature& own, const CollectiveSignature& other) {
    const auto differ = [](const char* what, const auto& first, const auto& second) {
        return fmt::format("the ranks differ in {}, such as {} and {}", what,
                           std::min(first, second), std::max(first, second));
    };
    const bool reduces = own.collective == CollectiveSignature::Collective::all_reduce;
    if (own.collective != other.collective) {
        constexpr std::array names{"all_reduce", "exchange_halos", "a Grid's exchange_halos"};
        const auto [first, second] = std::minmax(own.collective, other.collective);
        return fmt::format("some ranks have called {}, and others {}",
                           names.at(static_cast<std::size_t>(first)),
                           names.at(static_cast<std::size_t>(second)));
    }
    if (own.layout != other.layout) {
        return "the ranks differ in their Grid, or in the field's axes before the Grid's";
    }
    if (own.type != other.type) {
        const auto [first, second] = own.type.describe_with(other.type);
        return differ("type", first, second);
    }
    if (own.option != other.option) {
        return differ(reduces ? "reduction" : "boundary", option_name(own), option_name(other));
    }
    return differ(reduces ? "length" : "width", own.count, other.count);
}

void require_all_present(const CallGuard& call, const DeferredError& failure) {
    if (const std::string_view missing = call.channel.missing_participant(); !missing.empty()) {
        failure.throw_if_any();
        fail<mpi::CommunicationError>("{}: {}", call.operation, missing);
    }
}

Packet await_proposal(const CallGuard& call, int from, const DeferredError& failure) {
    while (true) {
        call.channel.announce_agreement();
        if (auto proposal = call.channel.take(PacketKind::proposal, from)) {
            return std::move(*proposal);
        }
        require_all_present(call, failure);
        call.channel.poll();
    }
}

void agree(const CallGuard& call, const CollectiveSignature& signature,
           const DeferredError& failure) {
    ControlChannel& channel = call.channel;
    const std::int64_t rank = channel.comm().rank;
    const std::int64_t size = channel.comm().size;
    require_all_present(call, failure);
    channel.begin_agreement();
    std::string veto = failure ? fmt::format("rank {} failed: {}", rank, failure.text()) : "";
    for (std::int64_t step = 1; step < size; step *= 2) {
        channel.post(static_cast<int>((rank + step) % size), PacketKind::proposal,
                     packed(signature, veto));
        const Packet proposal =
            await_proposal(call, static_cast<int>((rank + size - step) % size), failure);
        const auto [its_signature, its_veto] = unpacked<CollectiveSignature>(proposal.body);
        if (veto.empty()) {
            veto = its_veto;
        }
        if (veto.empty() && its_signature != signature) {
            veto = difference(signature, its_signature);
        }
    }
    channel.end_agreement();
    channel.flush();
    if (!veto.empty()) {
        channel.begin_recovery();
        failure.throw_if_any();
        fail<mpi::CommunicationError>("{}: {}", call.operation, veto);
    }
}

}  // namespace

void run_collective(const CallGuard& call, const CollectiveSignature& signature,
                    DeferredError& failure, std::size_t bytes, const ChunkSteps& steps) {
    if (bytes != 0) {
        failure.attempt([&] { steps.prepare(0); });
    }
    agree(call, signature, failure);
    try {
        for (std::size_t offset = 0; offset < bytes; offset += chunk_bytes) {
            if (offset != 0) {
                steps.prepare(offset);
                agree(call, signature, failure);
            }
            steps.move(offset);
            steps.deliver(offset);
        }
    } catch (const std::exception& error) {
        // Values have changed, and other ranks may have gone on, so the call can't be repeated.
        ignoring_errors([&] {
            call.channel.leave(fmt::format("failed part-way through a call ({})", error.what()),
                               true);
        });
        throw;
    }
}

}  // namespace weft::detail::messaging
