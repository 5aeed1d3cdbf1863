// Vectors and slices between the ranks of an MPI job. Link `weft::mpi`.
#pragma once

#include <mpi.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <weft/detail/algorithms/items.hpp>
#include <weft/device.hpp>
#include <weft/error.hpp>
#include <weft/slice.hpp>

namespace weft::mpi {

/// A failure of MPI or of another rank, or ranks that disagree about a call.
class CommunicationError : public Error {
public:
    using Error::Error;
};

/// As a peer, it makes a transfer do nothing.
inline constexpr int no_rank = MPI_PROC_NULL;
/// As a source, it takes whichever message comes first.
inline constexpr int any_rank = MPI_ANY_SOURCE;
/// Tags run from 0 to this, which every MPI allows.
inline constexpr int max_tag = 32767;

/// How MPI reaches a device's memory. Ranks need not agree on it.
enum class Transport : std::uint8_t {
    /// Directly on the cpu device, and through CUDA if MPI says that it is CUDA-aware.
    automatic,
    /// Directly on both, for a CUDA-aware MPI that has no `MPIX_Query_cuda_support` to say so.
    direct,
    /// Through host memory on every device, as it always does through OpenCL and Vulkan.
    staged,
};

/// Whether the first rank and the last are neighbours.
enum class Boundary : std::uint8_t { open, periodic };

enum class Reduction : std::uint8_t { sum, product, min, max };

/// What `all_reduce` takes: the 32- and 64-bit numbers.
template <class T>
concept Reducible = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// Starts MPI unless it is running, and if it did, finalises it when destroyed. It doesn't while
/// an exception passes: that would wait for ranks which may be waiting for this one.
class Session {
public:
    Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

private:
    bool started_;
    int exceptions_;
};

}  // namespace weft::mpi

namespace weft::detail {

struct RankGroup;

/// A range, and the rank that it goes to or comes from.
struct Parcel {
    BufferRange range;
    int peer = MPI_PROC_NULL;
    int tag = 0;
};

enum class Summable : std::uint8_t { i32, u32, f32, i64, u64, f64 };

template <class T>
inline constexpr Summable summable_of =
    std::floating_point<T> ? (sizeof(T) == 4 ? Summable::f32 : Summable::f64)
    : std::is_signed_v<T>  ? (sizeof(T) == 4 ? Summable::i32 : Summable::i64)
                           : (sizeof(T) == 4 ? Summable::u32 : Summable::u64);

}  // namespace weft::detail

namespace weft::mpi {

/// The ranks of an MPI communicator, with a line of their own that the program's messages never
/// meet. Copies share that line.
///
/// A call follows the work that conflicts with its ranges, as a launch would, and returns once
/// later work may use them. A rank whose data is spoilt by a kernel's fault throws that fault, and
/// those that wait for the data throw `CommunicationError`.
class Communicator {
public:
    /// Every rank of `ranks` must call it. Throws `InvalidArgument` unless MPI is running.
    explicit Communicator(MPI_Comm ranks = MPI_COMM_WORLD,
                          Transport transport = Transport::automatic);
    Communicator(const Communicator&) = default;
    Communicator& operator=(const Communicator&) = default;

    int rank() const;
    int size() const;

    /// Among the ranks on this machine.
    int local_rank() const;
    int local_size() const;

    /// The machine's ranks take in turn the devices that are like `Device::current()`. If
    /// `WEFT_DEVICE` names more than an API, it is `Device::current()` itself.
    Device device() const;

    /// Whether MPI is handed that device's own memory.
    bool is_direct(Device device) const;

    /// It may wait until `to` receives.
    template <class T>
    void send(const detail::Elements<T>& values, int to, int tag = 0) const {
        send_bytes({values.range(), to, tag});
    }

    /// Returns the sender's rank. A message of another length is dropped, with a
    /// `CommunicationError`, and `values` is unchanged.
    template <detail::Writable Values>
    int receive(Values&& values, int from, int tag = 0) const {
        return receive_bytes({values.range(), from, tag});
    }

    /// Both at once, so that a ring of ranks can't wait on itself. The two may not overlap.
    template <class T, detail::Writable Values>
    int send_receive(const detail::Elements<T>& sent, int to, Values&& received, int from,
                     int tag = 0) const {
        return swap_bytes({sent.range(), to, tag}, {received.range(), from, tag});
    }

    /// `field` is a halo of `width` elements, at least as many of this rank's own, and another
    /// halo. The first gets the last own elements of the rank before, and the second the first of
    /// the rank after. At an open boundary the halo stays as it is. Every rank must call it.
    template <detail::Writable Values>
    void exchange_halos(Values&& field, std::size_t width,
                        Boundary boundary = Boundary::open) const {
        swap_halos(field.range(), sizeof(detail::ValueType<Values>), width, boundary);
    }

    /// Replaces each element by its reduction over the ranks, which must all call it. If they
    /// differ in length, type or reduction, each throws `CommunicationError` and nothing changes.
    template <detail::Writable Values>
        requires Reducible<detail::ValueType<Values>>
    void all_reduce(Values&& values, Reduction reduction = Reduction::sum) const {
        reduce_bytes(values.range(), detail::summable_of<detail::ValueType<Values>>, reduction);
    }

    /// The same for a number on the host.
    template <Reducible T>
    [[nodiscard]] T all_reduce(T value, Reduction reduction = Reduction::sum) const {
        all_reduce(Slice<T>::wrap(Device::select("cpu"), {.pointer = &value}, 1), reduction);
        return value;
    }

private:
    void send_bytes(const detail::Parcel& sent) const;
    int receive_bytes(const detail::Parcel& received) const;
    int swap_bytes(const detail::Parcel& sent, const detail::Parcel& received) const;
    void swap_halos(const detail::BufferRange& field, std::size_t element_size, std::size_t width,
                    Boundary boundary) const;
    void reduce_bytes(const detail::BufferRange& values, detail::Summable type,
                      Reduction reduction) const;

    std::shared_ptr<const detail::RankGroup> group_;
};

}  // namespace weft::mpi
