// Puts together the source of a tensor-core kernel. The source holds no sizes, and making it needs
// no GPU.
#pragma once

#include <array>
#include <cstdint>

#include "algorithms/matmul/epilogue.hpp"
#include "algorithms/matmul/native/params.hpp"
#include "backends/interface/backend.hpp"

namespace weft::detail::matmul {

inline ElementFormat format_of(DType dtype) {
    using enum ElementFormat;
    return dtype == DType::f16 ? f16 : dtype == DType::bf16 ? bf16 : f32;
}

/// The files in kernels/.
enum class Family : std::uint8_t { hopper, split_k, repack };

/// What a block of threads covers, and how many such blocks, one above the other, form a cluster.
struct BlockShape {
    std::uint16_t height;
    std::uint16_t width;
    std::uint16_t cluster_height = 1;
};

/// All that a kernel's code depends on, apart from the epilogue's function. Its bytes key the
/// cache.
struct Variant {
    struct InputAccess {
        AccessPattern pattern = AccessPattern::absent;
        std::uint8_t size = 2;
    };

    /// The elements of a row that a thread takes in the epilogue: enough to write 16 bytes at once.
    unsigned vector_length() const {
        return format == ElementFormat::f32 || result.size > 2 ? 4 : 8;
    }

    BlockShape block;
    Family family;
    ElementFormat input = ElementFormat::bf16;
    /// The format of the product and of `c`.
    ElementFormat format = ElementFormat::bf16;
    /// Whether an operand's dense axis is the inner dimension.
    bool a_k_major = false;
    bool b_k_major = false;
    /// Whether the rows of `a` are gathered from images.
    bool implicit_gemm = false;
    /// Whether the inner dimension is so long that shared memory is better spent on a further
    /// pipeline stage than on staging the sums.
    bool is_deep = false;
    /// Whether a thread's elements are neighbours.
    bool is_packed = false;
    AccessPattern c = AccessPattern::absent;
    AccessPattern product = AccessPattern::absent;
    InputAccess result;
    std::array<InputAccess, max_epilogue_inputs> inputs;
    /// The bytes of a sum that is staged in shared memory: 2 if the sums only need rounding, and
    /// else 4.
    std::uint16_t staged_size = 2;
};

/// The threads, pipeline stages and shared memory that a block of a variant takes.
struct Resources {
    explicit Resources(const Variant& variant);

    unsigned threads = 256;
    unsigned stages = 0;
    unsigned staged_width = 0;
    unsigned shared_bytes = 0;
};

/// `epilogue` may be null.
Source source_of(const Variant& variant, const Epilogue* epilogue);

/// What the source calls its kernel.
std::string entry_of(const Variant& variant);

}  // namespace weft::detail::matmul
