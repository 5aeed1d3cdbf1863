// Sends, receives and halos.
//
// A message is its length and then its pieces, so a receiver can refuse one before it writes
// anything. A sender that fails ends its message with an empty piece. A receiver that fails takes
// the rest all the same. So whatever becomes of one rank's data, no other is left waiting.
#include <exception>
#include <initializer_list>
#include <memory>
#include <vector>

#include "mpi/first_failure.hpp"
#include "mpi/group.hpp"
#include "mpi/port.hpp"
#include "runtime/errors.hpp"

namespace weft {
namespace detail {
namespace {

using mpi::CommunicationError;

/// One message on its way, with one request in flight until it has ended.
class Passage {
public:
    Passage(const char* operation, const RankGroup& group, const Line& line, const Parcel& parcel,
            FirstFailure& failure)
        : operation_(operation),
          port_(operation, group, parcel.range),
          line_(line.handle),
          peer_(parcel.peer),
          tag_(parcel.tag),
          failure_(failure) {}
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;
    virtual ~Passage() = default;

    // Each returns the next request, or a null one at the end. They throw only if MPI fails.

    virtual MPI_Request start() = 0;
    virtual MPI_Request advance(const MPI_Status& finished) = 0;

    int peer() const { return peer_; }

protected:
    MPI_Request post(auto transfer, auto* data, std::size_t bytes) const {
        MPI_Request request = MPI_REQUEST_NULL;
        check_mpi(operation_,
                  transfer(data, static_cast<int>(bytes), MPI_BYTE, peer_, tag_, line_, &request));
        return request;
    }

    const char* operation_;
    Port port_;
    MPI_Comm line_;
    int peer_;
    int tag_;
    FirstFailure& failure_;
    /// The message's bytes, and those of the pieces that have been posted.
    std::uint64_t length_ = 0;
    std::uint64_t posted_ = 0;
};

class Departure final : public Passage {
public:
    using Passage::Passage;

    MPI_Request start() override {
        length_ = port_.bytes();
        return post(MPI_Isend, &length_, sizeof(length_));
    }

    MPI_Request advance(const MPI_Status& /*finished*/) override {
        if (posted_ == length_) {
            return MPI_REQUEST_NULL;
        }
        const void* values = nullptr;
        failure_.attempt([&] {
            if (posted_ == 0) {
                port_.await_values();
            }
            values = port_.values(posted_);
        });
        const std::size_t bytes = failure_ ? 0 : piece_at(posted_, length_);
        posted_ = failure_ ? length_ : posted_ + bytes;
        return post(MPI_Isend, values, bytes);
    }
};

class Arrival final : public Passage {
public:
    using Passage::Passage;

    MPI_Request start() override { return post(MPI_Irecv, &length_, sizeof(length_)); }

    MPI_Request advance(const MPI_Status& finished) override {
        if (posted_ == 0) {
            peer_ = finished.MPI_SOURCE;
            failure_.attempt([&] { require_same_length(); });
        } else if (is_empty(finished)) {
            failure_.attempt([&] {
                fail<CommunicationError>("{}: rank {} failed to send its values", operation_,
                                         peer_);
            });
            return MPI_REQUEST_NULL;
        } else {
            failure_.attempt([&] { port_.deliver(piece_start_); });
        }
        if (posted_ == length_) {
            return MPI_REQUEST_NULL;
        }
        piece_start_ = posted_;
        const std::size_t bytes = piece_at(piece_start_, length_);
        posted_ += bytes;
        void* room = nullptr;
        failure_.attempt([&] { room = port_.room(piece_start_); });
        if (failure_) {
            bin_.resize(bytes);
            room = bin_.data();
        }
        return post(MPI_Irecv, room, bytes);
    }

private:
    static bool is_empty(const MPI_Status& piece) {
        int bytes = 0;
        MPI_Get_count(&piece, MPI_BYTE, &bytes);
        return bytes == 0;
    }

    void require_same_length() const {
        if (length_ != port_.bytes()) {
            fail<CommunicationError>("{}: expected {} bytes from rank {}, and it sent {}",
                                     operation_, port_.bytes(), peer_, length_);
        }
    }

    std::size_t piece_start_ = 0;
    /// Takes the pieces that have nowhere to go.
    std::vector<std::byte> bin_;
};

using Passages = std::vector<std::unique_ptr<Passage>>;

/// Each goes at its own pace: in lockstep, a long message would wait for a short one's reply.
void drive(const char* operation, Passages& passages) {
    std::vector<MPI_Request> requests;
    requests.reserve(passages.size());
    try {
        for (const auto& passage : passages) {
            requests.push_back(passage->start());
        }
        while (true) {
            int index = MPI_UNDEFINED;
            MPI_Status status{};
            check_mpi(operation, MPI_Waitany(static_cast<int>(requests.size()), requests.data(),
                                             &index, &status));
            if (index == MPI_UNDEFINED) {
                return;
            }
            requests[index] = passages[index]->advance(status);
        }
    } catch (const std::exception&) {
        for (std::size_t i = 0; i < requests.size(); ++i) {
            if (requests[i] != MPI_REQUEST_NULL) {
                MPI_Cancel(&requests[i]);
                MPI_Request_free(&requests[i]);
                // A cancellation may come too late, so MPI keeps the memory for good.
                [[maybe_unused]] const Passage* const abandoned = passages[i].release();
            }
        }
        throw;
    }
}

void require_valid(const char* operation, const Line& line, const Parcel& parcel, bool received) {
    RankGroup::require_usable(operation, parcel.range);
    if ((parcel.peer < 0 || parcel.peer >= line.size) && parcel.peer != mpi::no_rank &&
        !(received && parcel.peer == mpi::any_rank)) {
        fail<InvalidArgument>("{}: expected a rank from 0 to {}, and got {}", operation,
                              line.size - 1, parcel.peer);
    }
    if (parcel.tag < 0 || parcel.tag > mpi::max_tag) {
        fail<InvalidArgument>("{}: expected a tag from 0 to {}, and got {}", operation,
                              mpi::max_tag, parcel.tag);
    }
}

/// Returns the sender of the last message that it received.
int pass(const char* operation, const RankGroup& group, const Line& line,
         std::initializer_list<Parcel> sent, std::initializer_list<Parcel> received) {
    // A fault is thrown only once, so it must stop every departure.
    FirstFailure sending;
    FirstFailure receiving;
    Passages passages;
    bool talks_to_itself = false;
    for (const Parcel& parcel : sent) {
        require_valid(operation, line, parcel, false);
        talks_to_itself |= parcel.peer == line.rank;
        if (parcel.peer != mpi::no_rank) {
            passages.push_back(
                std::make_unique<Departure>(operation, group, line, parcel, sending));
        }
    }
    const std::size_t departures = passages.size();
    bool hears_itself = false;
    for (const Parcel& parcel : received) {
        require_valid(operation, line, parcel, true);
        hears_itself |= parcel.peer == line.rank ||
                        (talks_to_itself && parcel.peer == mpi::any_rank && line.size == 1);
        if (parcel.peer != mpi::no_rank) {
            passages.push_back(
                std::make_unique<Arrival>(operation, group, line, parcel, receiving));
        }
    }
    if (talks_to_itself != hears_itself) {
        fail<InvalidArgument>(
            "{}: rank {} would wait for itself; name it on both sides of a send_receive", operation,
            line.rank);
    }
    drive(operation, passages);
    sending.throw_if_any();
    receiving.throw_if_any();
    return passages.size() > departures ? passages.back()->peer() : mpi::no_rank;
}

}  // namespace
}  // namespace detail

namespace mpi {

void Communicator::send_bytes(const detail::Parcel& sent) const {
    detail::pass("send", *group_, group_->messages, {sent}, {});
}

int Communicator::receive_bytes(const detail::Parcel& received) const {
    return detail::pass("receive", *group_, group_->messages, {}, {received});
}

int Communicator::swap_bytes(const detail::Parcel& sent, const detail::Parcel& received) const {
    if (overlap(sent.range, received.range) && sent.peer != no_rank && received.peer != no_rank) {
        throw InvalidArgument("send_receive: what is received overlaps what is sent");
    }
    return detail::pass("send_receive", *group_, group_->messages, {sent}, {received});
}

void Communicator::swap_halos(const detail::BufferRange& field, std::size_t element_size,
                              std::size_t width, Boundary boundary) const {
    if (const std::size_t count = field.bytes / element_size; width > count / 3) {
        detail::fail<InvalidArgument>(
            "exchange_halos: expected two halos of {} elements and as many between them, and the "
            "field has {} in all",
            width, count);
    }
    const auto neighbour = [&](int step) {
        const int other = (rank() + step + size()) % size();
        return boundary == Boundary::periodic || other == rank() + step ? other : no_rank;
    };
    const std::size_t bytes = width * element_size;
    const auto strip = [&](std::size_t offset) { return part(field, offset, bytes); };
    // In a ring of one or two, only the tag tells a rank's two neighbours apart.
    constexpr int forwards = 0;
    constexpr int backwards = 1;
    detail::pass("exchange_halos", *group_, group_->collectives,
                 {{strip(bytes), neighbour(-1), backwards},
                  {strip(field.bytes - 2 * bytes), neighbour(1), forwards}},
                 {{strip(0), neighbour(-1), forwards},
                  {strip(field.bytes - bytes), neighbour(1), backwards}});
}

}  // namespace mpi
}  // namespace weft
