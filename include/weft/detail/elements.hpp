// What `Vec` and `Slice` have in common.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <ostream>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/buffer.hpp>
#include <weft/detail/captured.hpp>
#include <weft/detail/handle.hpp>
#include <weft/device.hpp>
#include <weft/device_copyable.hpp>
#include <weft/native.hpp>

namespace weft::detail {

/// Sets each element to `T()`, with zeros in any bytes that this leaves unset.
template <class T>
void fill_with_default(const char* operation, const BufferRange& range) {
    if constexpr (std::is_default_constructible_v<T> && !std::is_arithmetic_v<T>) {
        // On the heap, since an element may be larger than a stack.
        struct alignas(T) Bytes {
            std::array<std::byte, sizeof(T)> values;
        };
        const auto zeros = std::make_unique<Bytes>();
        // A constructor may leave members unset, as Eigen's do. This keeps the compiler from
        // dropping the zeros under them.
        asm volatile("" : : "r"(zeros.get()) : "memory");
        detail::fill(operation, range, ::new (zeros.get()) T(), sizeof(T));
    } else {
        const char byte = 0;
        detail::fill(operation, range, &byte, 1);
    }
}

/// The first `size()` elements of a buffer, and the ways to read them. Reading waits for the work
/// that writes them, and throws a fault in it.
template <class T>
class Elements {
    static_assert(is_device_copyable_v<T>,
                  "weft: an element must be trivially copyable, or opt in by is_device_copyable");
    static_assert(alignof(T) <= buffer_alignment, "weft: an element is aligned to at most 128");

public:
    using value_type = T;
    using size_type = std::size_t;

    std::size_t size() const { return handle_.peek().bytes / sizeof(T); }
    /// The same as `size()`, for code that also serves a `Field`.
    std::size_t extent(std::size_t axis) const {
        require_axis(axis, 1);
        return size();
    }
    bool empty() const { return size() == 0; }
    Device device() const { return device_of(handle_.peek().buffer.range()); }

    /// Throws `InvalidArgument` if `index` is out of range.
    T get(std::size_t index) const {
        check_index("get", index, size());
        alignas(T) std::array<std::byte, sizeof(T)> bytes;
        download("get", bytes.data(), range(index, 1));
        return *std::launder(reinterpret_cast<T*>(bytes.data()));
    }

    std::vector<T> to_vector() const { return read("to_vector", 0, size()); }

    /// Throws `InvalidArgument` unless the lengths are equal.
    void copy_to(std::span<T> destination) const {
        check_lengths("copy_to", destination.size(), size());
        download("copy_to", destination.data(), range());
    }

    /// The printed elements, and the device, size, capacity, address and bytes.
    std::string describe() const {
        std::string memory = describe_memory(range(), size(), capacity());
        if constexpr (printable()) {
            return format_as(*this) + " " + memory;
        } else {
            return memory;
        }
    }

    /// The driver's handle. Weft doesn't see what others do with it: wait first, or use the
    /// stream's own queue.
    NativeBuffer native() const { return native_of(range()); }

    BufferRange range() const { return range(0, size()); }

    /// Prints `[1, 2, 3]`; past 10,000 elements, only the first and last 64.
    friend std::ostream& operator<<(std::ostream& stream, const Elements& elements) {
        elements.print(stream);
        return stream;
    }

    /// How {fmt} 10 and later find the same text.
    friend std::string format_as(const Elements& elements) {
        return print_to_string([&](std::ostream& stream) { elements.print(stream); });
    }

protected:
    Elements(Buffer&& buffer, std::size_t size)
        : handle_(std::in_place, std::move(buffer), size * sizeof(T)) {}

    Elements(const Elements&) = default;
    Elements(Elements&&) noexcept = default;
    Elements& operator=(const Elements&) = default;
    Elements& operator=(Elements&&) noexcept = default;
    ~Elements() = default;

    std::size_t capacity() const { return handle_.peek().buffer.range().bytes / sizeof(T); }

    BufferRange range(std::size_t offset, std::size_t count) const {
        return part(handle_.use().buffer.range(), offset * sizeof(T), count * sizeof(T));
    }

    BufferRange checked_range(std::size_t offset, std::size_t count) const {
        check_part("slice", offset, count, size());
        check_fresh("slice", range());
        return range(offset, count);
    }

    void write_one(std::size_t index, const T& value) const {
        check_index("set", index, size());
        upload("set", range(index, 1), std::addressof(value));
    }

    void write_all(const T& value) const {
        fill("fill", range(), std::addressof(value), sizeof(T));
    }

    void write_from(std::span<const T> source) const {
        check_lengths("copy_from", size(), source.size());
        upload("copy_from", range(), source.data());
    }

    void write_from(const Elements& source) const {
        check_lengths("copy_from", size(), source.size());
        copy("copy_from", range(), source.range());
    }

    T* elements(const char* operation) const {
        return elements_in_kernel<T>(operation, handle_.peek().buffer.range());
    }

    DeviceHandle<HandleKind::buffer, sizeof(T), alignof(T), Handle<BufferState>> handle_;

private:
    static constexpr bool is_byte = sizeof(T) == 1 && (std::is_integral_v<T> || std::is_enum_v<T>);

    static constexpr bool printable() {
        return is_byte || requires(std::ostream& stream, const T& value) { stream << value; };
    }

    std::vector<T> read(const char* operation, std::size_t offset, std::size_t count) const {
        if constexpr (std::is_same_v<T, bool>) {
            std::vector<unsigned char> bytes(count);
            download(operation, bytes.data(), range(offset, count));
            return {bytes.begin(), bytes.end()};
        } else {
            std::vector<T> values;
            if constexpr (std::is_default_constructible_v<T>) {
                values = std::vector<T>(count);
            } else if (count != 0) {
                values = std::vector<T>(count, get(offset));
            }
            download(operation, values.data(), range(offset, count));
            return values;
        }
    }

    static void print(std::ostream& stream, const std::vector<T>& values) {
        const char* separator = "";
        for (const T& value : values) {
            stream << std::exchange(separator, ", ");
            if constexpr (is_byte) {
                stream << static_cast<int>(value);
            } else {
                stream << value;
            }
        }
    }

    void print(std::ostream& stream) const {
        constexpr std::size_t most = 10'000;
        constexpr std::size_t edge = 64;
        const bool shortened = size() > most;
        const std::vector<T> first = read("printing", 0, shortened ? edge : size());
        const std::vector<T> last = shortened ? read("printing", size() - edge, edge) : first;
        stream << '[';
        print(stream, first);
        if (shortened) {
            stream << ", ... (" << std::to_string(size() - 2 * edge) << " elements omitted) ..., ";
            print(stream, last);
        }
        stream << ']';
    }
};

}  // namespace weft::detail
