#pragma once

#include <mpi.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <weft/detail/algorithms/items.hpp>
#include <weft/detail/type_name.hpp>
#include <weft/device.hpp>
#include <weft/dtype.hpp>
#include <weft/error.hpp>
#include <weft/mpi/request.hpp>
#include <weft/slice.hpp>

namespace weft::mpi {

/// A failure of MPI or of another rank, or ranks that disagree about a call.
class WEFT_API CommunicationError : public Error {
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

/// `min` and `max` give NaN if any rank has one.
enum class Reduction : std::uint8_t { sum, product, min, max };

/// What `all_reduce` takes: the 32- and 64-bit numbers.
template <class T>
concept Reducible = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// A rank, tag or width, from a number of any type. Nothing is cut off, so one that is out of range
/// or has a fraction is an `InvalidArgument`.
struct Integer {
    template <std::convertible_to<double> T>
    Integer(T number) : value(static_cast<double>(number)) {}

    double value;
};

/// Starts MPI unless it is running, and if it did, finalises it when destroyed. It doesn't while
/// an exception passes: that would wait for ranks which may be waiting for this one in a call of
/// MPI's own.
class WEFT_API Session {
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

namespace messaging {
class Decomposition;
struct RankGroup;
}  // namespace messaging

/// Numbers are known by their dtype, so that `long` and `long long` may be one type. Any other type
/// is known by its name.
struct ElementType {
    std::size_t size = 1;
    DType dtype = DType::u8;
    /// Null for a number.
    const char* mangled_pointer = nullptr;
};

template <class T>
ElementType element_type_of() {
    if constexpr (ArrayElement<T>) {
        return {.size = sizeof(T), .dtype = dtype_of<T>};
    } else {
        static const char* const name = mangled_pointer_type<T>();
        return {.size = sizeof(T), .mangled_pointer = name};
    }
}

struct TypedRange {
    template <class T>
    TypedRange(const Elements<T>& elements) : range(elements.range()), type(element_type_of<T>()) {}

    std::size_t size() const { return range.bytes / type.size; }

    BufferRange range;
    ElementType type;
};

/// Elements, and the rank that they go to or come from.
struct MessageSpec {
    TypedRange values;
    mpi::Integer peer;
};

}  // namespace weft::detail

namespace weft::mpi {

/// The ranks of an MPI communicator, on a private duplicate of it, so that the program's own
/// messages never meet Weft's. Copies share that duplicate.
///
/// A call follows the work that conflicts with its ranges, as a launch would, and returns once
/// later work may use them. A rank whose call fails throws its own error, and those that wait for
/// it throw `CommunicationError`. So do those that wait for a rank which has destroyed the last
/// copy of its `Communicator`, or finalised MPI. Every rank hears if `exchange_halos` or
/// `all_reduce` fails on one. One thread may use it at a time.
class WEFT_API Communicator {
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
    void send(const detail::Elements<T>& values, Integer to, Integer tag = 0) const {
        send_message({values, to}, tag);
    }

    /// Returns the sender's rank. A message of another length or element type is dropped, with a
    /// `CommunicationError`, and `values` is unchanged.
    template <detail::Writable Values>
    int receive(Values&& values, Integer from, Integer tag = 0) const {
        return receive_message({values, from}, tag);
    }

    /// Both at once, so that a ring of ranks can't wait on itself. The two may not overlap.
    template <class T, detail::Writable Values>
    int send_receive(const detail::Elements<T>& sent, Integer to, Values&& received, Integer from,
                     Integer tag = 0) const {
        return exchange_messages({sent, to}, {received, from}, tag);
    }

    /// `field` is a halo of `width` elements, at least as many of this rank's own, and another
    /// halo. The first gets the last own elements of the rank before, and the second the first of
    /// the rank after. At an open boundary the halo stays as it is. Every rank must call it,
    /// with the same element type, width and boundary.
    template <detail::Writable Values>
    void exchange_halos(Values&& field, Integer width, Boundary boundary = Boundary::open) const {
        swap_halos(field, width, boundary);
    }

    /// Replaces each element by its reduction over the ranks, which must all call it. If they
    /// differ in length, type or reduction, each throws `CommunicationError` and nothing changes.
    template <detail::Writable Values>
        requires Reducible<detail::ValueType<Values>>
    void all_reduce(Values&& values, Reduction reduction = Reduction::sum) const {
        reduce_values(values, reduction);
    }

    /// The same for a number on the host.
    template <Reducible T>
    [[nodiscard]] T all_reduce(T value, Reduction reduction = Reduction::sum) const {
        all_reduce(Slice<T>::wrap(Device::select("cpu"), {.pointer = &value}, 1), reduction);
        return value;
    }

    /// These start `send_receive` and `all_reduce`, which go on while the program computes. The
    /// calls of a communicator run in the order in which they were started or made.
    template <class T, detail::Writable Values>
    [[nodiscard]] Request start_send_receive(const detail::Elements<T>& sent, Integer to,
                                             Values&& received, Integer from,
                                             Integer tag = 0) const {
        return start_messages({sent, to}, {received, from}, tag);
    }

    template <detail::Writable Values>
        requires Reducible<detail::ValueType<Values>>
    [[nodiscard]] Request start_all_reduce(Values&& values,
                                           Reduction reduction = Reduction::sum) const {
        return start_reduction(values, reduction);
    }

private:
    friend class detail::messaging::Decomposition;

    Request start_messages(const detail::MessageSpec& sent, const detail::MessageSpec& received,
                           Integer tag) const;
    Request start_reduction(const detail::TypedRange& values, Reduction reduction) const;
    void send_message(const detail::MessageSpec& sent, Integer tag) const;
    int receive_message(const detail::MessageSpec& received, Integer tag) const;
    int exchange_messages(const detail::MessageSpec& sent, const detail::MessageSpec& received,
                          Integer tag) const;
    void swap_halos(const detail::TypedRange& field, Integer width, Boundary boundary) const;
    void reduce_values(const detail::TypedRange& values, Reduction reduction) const;

    std::shared_ptr<const detail::messaging::RankGroup> group_;
};

}  // namespace weft::mpi
