// Device memory as bytes: all that `Vec` and `Slice` need from the library.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>

#include <weft/detail/buffer_range.hpp>
#include <weft/detail/function_ref.hpp>
#include <weft/device.hpp>
#include <weft/native.hpp>

namespace weft::detail {

/// Where every allocation starts.
inline constexpr std::size_t buffer_alignment = 128;

/// A range that keeps its storage alive. An empty one, also if moved from, still has a device.
class Buffer {
public:
    /// Allocates uninitialised memory.
    Buffer(Device device, std::size_t bytes);
#ifdef WEFT_DEVICE_PASS
    // A kernel's launch keeps the storage alive, so there nothing is counted.
    explicit Buffer(const BufferRange& range) noexcept : range_(range) {}
    Buffer(Buffer&& other) noexcept : range_(other.range_) {}
    ~Buffer() {}
#else
    explicit Buffer(const BufferRange& range) noexcept;
    Buffer(Buffer&& other) noexcept;
    ~Buffer();
#endif

    static Buffer wrap(Device device, const NativeBuffer& native, std::size_t bytes,
                       std::size_t alignment, std::shared_ptr<void> owner);

    Buffer(const Buffer& other) noexcept : Buffer(other.range_) {}
    Buffer& operator=(Buffer other) noexcept {
        std::swap(range_, other.range_);
        return *this;
    }

    const BufferRange& range() const { return range_; }

    /// Moves to new memory of `bytes`, which `initialise` fills. Other holders of the old memory
    /// become stale. If anything throws, nothing has changed.
    void regrow(Device device, std::size_t bytes, FunctionRef<void(const BufferRange&)> initialise);

private:
    BufferRange range_;
};

inline BufferRange part(const BufferRange& range, std::size_t offset, std::size_t bytes) {
    return {range.storage, range.offset + offset, bytes, range.origin};
}

/// The state of a `Vec` or a `Slice`: its memory, and how much of that its elements take.
struct BufferState {
    BufferState(Buffer&& memory, std::size_t used) noexcept
        : buffer(std::move(memory)), bytes(used) {}
    BufferState(const BufferState&) = default;
    BufferState(BufferState&& other) noexcept
        : buffer(std::move(other.buffer)), bytes(std::exchange(other.bytes, 0)) {}
    BufferState& operator=(BufferState other) noexcept {
        buffer = std::move(other.buffer);
        bytes = other.bytes;
        return *this;
    }

    Buffer buffer;
    std::size_t bytes;
};

/// Calls `body`, which changes `ranges` in several launches, so that another thread sees all of
/// them or none. `body` must allocate nothing.
void change_at_once(const char* operation, std::initializer_list<BufferRange> ranges,
                    FunctionRef<void()> body);

Device device_of(const BufferRange& range);
NativeBuffer native_of(const BufferRange& range);

/// The capacity for a `Vec` that grows from `size` to `needed` elements: twice `size` if that is
/// enough and the device has room for it.
std::size_t ample_capacity(Device device, std::size_t size, std::size_t needed,
                           std::size_t element_size);

/// These throw `InvalidArgument`, naming `operation`.
std::size_t checked_bytes(const char* operation, std::size_t count, std::size_t element_size);
std::size_t checked_sum(const char* operation, std::size_t size, std::size_t added);
void check_index(const char* operation, std::size_t index, std::size_t size);
void check_part(const char* operation, std::size_t offset, std::size_t count, std::size_t size);
void check_lengths(const char* operation, std::size_t to, std::size_t from);
void check_fresh(const char* operation, const BufferRange& range);

void upload(const char* operation, const BufferRange& to, const void* from);
void download(const char* operation, void* to, const BufferRange& from);
/// The ranges are equally long. They may overlap, or be on different devices.
void copy(const char* operation, const BufferRange& to, const BufferRange& from);
void fill(const char* operation, const BufferRange& to, const void* value, std::size_t size);

/// Throws `KernelFault` if the range, which has just been read, holds what a failed launch left.
void refuse_spoilt(const char* operation, const BufferRange& range);

std::string print_to_string(FunctionRef<void(std::ostream&)> print);
/// What `describe()` says beside the elements.
std::string describe_memory(const BufferRange& range, std::size_t size, std::size_t capacity);

}  // namespace weft::detail
