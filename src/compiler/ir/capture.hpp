// How a launch collects what its kernel reaches through captures, references and members.
//
// Such a kernel has more parameters than its launch has arguments. The host fills those by taking
// the kernel's `Capture`s in order. They work on a list of the host's objects, which starts with
// one entry for each of the launch's own arguments.
#pragma once

#include <cstdint>

namespace weft::detail::ir {

struct Capture {
    enum class Kind : std::uint8_t {
        /// The argument `object`, of `size` bytes, stays where it is. Its parameter is its address.
        in_place,
        /// Adds to the list the object that a reference refers to.
        follow,
        /// Copies `size` bytes into the value `parameter`, from its byte `start` on.
        bytes,
        /// These three bind the handle of a `Vec` or `Slice`, of a `Field` and of a `Param`.
        buffer,
        field,
        param,
        /// Gives `parameter` tile memory for `size` elements.
        tile_memory,
    };

    Kind kind = Kind::bytes;
    /// Where on the host it reads: at `offset` bytes into an entry of the list.
    std::uint32_t object = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t parameter = 0;
    std::uint32_t start = 0;

    friend bool operator==(const Capture&, const Capture&) = default;
};

/// What a kernel does about two of its spans that are one buffer.
enum class Aliasing : std::uint8_t {
    /// No launch can make them so, if either is written.
    impossible,
    /// Its code allows for it.
    allowed,
    /// Its code assumes that they are apart. The next kernel of its module allows for it.
    allowed_by_next,
};

}  // namespace weft::detail::ir
