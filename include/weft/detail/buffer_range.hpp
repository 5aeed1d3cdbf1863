#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/abi.hpp>

namespace weft::detail {

/// A block of device memory, shared by a `Vec` and its slices.
class Storage;

/// The bytes that a `Vec` or `Slice` covers. It owns nothing.
struct BufferRange {
    Storage* storage = nullptr;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    /// In a recording, the variable or temporary that the bytes were reached through. Else 0.
    std::uint64_t origin = 0;
};

/// Makes a type a buffer argument of a launch. A specialisation, for a possibly const type, has
/// `Element` (const where the buffer is read-only) and `static BufferRange range(const Buffer&)`.
template <class Buffer>
struct BufferTraits;

template <class Buffer>
concept DeviceBuffer = requires { typename BufferTraits<Buffer>::Element; };

}  // namespace weft::detail
