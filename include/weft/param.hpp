#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

#include <weft/detail/abi.hpp>
#include <weft/detail/captured.hpp>
#include <weft/detail/narrowing.hpp>
#include <weft/device_copyable.hpp>

namespace weft {
namespace detail {

/// The bytes behind a `Param` and its copies.
class ParamCell;

std::shared_ptr<ParamCell> make_cell(const void* value, std::size_t size);
/// Both copy the value out. `read_cell` serves `Param::get`, and tells a recording that the host
/// has read it. `sample_cell` serves a launch, which hands the cell itself to the recording.
void read_cell(const ParamCell& cell, void* value);
void sample_cell(const ParamCell& cell, void* value);
void write_cell(ParamCell& cell, const void* value);

template <class T>
T value_in(const ParamCell& cell, void (*read)(const ParamCell&, void*)) {
    alignas(T) std::array<std::byte, sizeof(T)> bytes;
    read(cell, bytes.data());
    return *std::launder(reinterpret_cast<T*>(bytes.data()));
}

#ifdef WEFT_DEVICE_PASS
/// In a kernel a `Param` points to its value, and its copies are not counted.
struct CellPointer {
    explicit CellPointer(std::shared_ptr<ParamCell> cell);
    CellPointer(const CellPointer& other) noexcept : storage(other.storage) {}
    ~CellPointer() {}
    ParamCell& operator*() const;

    const void* storage;
    const void* count = nullptr;
};
#else
using CellPointer = std::shared_ptr<ParamCell>;
#endif

template <class From, class To>
concept ConvertibleNumber = NumberLike<From> && NumberLike<To> && std::is_convertible_v<From, To>;

}  // namespace detail

/// A launch argument or a capture that a flow reads at each `run()`. Copies share one value.
template <class T>
class Param {
    static_assert(is_device_copyable_v<T>, "weft: a Param's value must be trivially copyable");

public:
    Param(const T& value = T{}) : cell_(detail::make_cell(std::addressof(value), sizeof(T))) {}

    /// A number that `T` can't hold is an `InvalidArgument`, as it is for a launch.
    template <detail::ConvertibleNumber<T> Number>
    Param(const Number& value) : Param(detail::convert_argument<T>(value, "Param")) {}

    // Declaring the copy suppresses the move, which would leave a `Param` without a value.
    Param(const Param&) = default;
    Param& operator=(const Param&) = delete;

    /// Sets the value for later launches and runs; earlier ones keep the value that they had.
    /// Inside `record` it is recorded as a step, so every run sets this value at this point.
    void set(const T& value) { detail::write_cell(*cell_, std::addressof(value)); }

    template <detail::ConvertibleNumber<T> Number>
    void set(const Number& value) {
        set(detail::convert_argument<T>(value, "Param::set"));
    }

    /// In a kernel, the value at the launch, or at that run of a flow.
    T get() const {
        WEFT_DETAIL_SHARE_TYPE(T);
#ifdef WEFT_DEVICE_PASS
        return *static_cast<const T*>(cell_.storage);
#else
        return detail::value_in<T>(*cell_, detail::read_cell);
#endif
    }

    const detail::ParamCell& cell() const { return *cell_; }

private:
    detail::DeviceHandle<detail::HandleKind::param, sizeof(T), alignof(T), detail::CellPointer>
        cell_;
};

}  // namespace weft
