#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>

#include <weft/device_copyable.hpp>

namespace weft {
namespace detail {

/// The bytes behind a `Param` and its copies.
class ParamCell;

std::shared_ptr<ParamCell> make_cell(const void* value, std::size_t size);
void read_cell(const ParamCell& cell, void* value);
void write_cell(ParamCell& cell, const void* value);

}  // namespace detail

/// A launch argument that a flow reads at each `run()`. Copies share one value.
template <class T>
class Param {
    static_assert(is_device_copyable_v<T>, "weft: a Param's value must be trivially copyable");

public:
    Param(const T& value = T{}) : cell_(detail::make_cell(std::addressof(value), sizeof(T))) {}

    // Declared so that there is no move, which would leave one without a value.
    Param(const Param&) = default;
    Param& operator=(const Param&) = delete;

    /// Launches and runs that were already made keep the value that they had.
    void set(const T& value) { detail::write_cell(*cell_, std::addressof(value)); }

    T get() const {
        alignas(T) std::array<std::byte, sizeof(T)> bytes;
        detail::read_cell(*cell_, bytes.data());
        return *std::launder(reinterpret_cast<T*>(bytes.data()));
    }

    const detail::ParamCell& cell() const { return *cell_; }

private:
    std::shared_ptr<detail::ParamCell> cell_;
};

}  // namespace weft
