// Finds how a JPEG's camera was held, which libjpeg leaves to its callers.
#include <algorithm>

#include "primitives/image/formats.hpp"

namespace weft::detail::imaging {
namespace {

using namespace std::string_view_literals;

/// The unsigned numbers in some bytes. One that runs past their end is 0.
struct Numbers {
    std::size_t at(std::size_t offset, std::size_t size) const {
        std::size_t number = 0;
        for (std::size_t i = 0; i < size && offset + size <= bytes.size(); ++i) {
            const char byte = bytes[offset + (is_big_endian ? i : size - 1 - i)];
            number = number << 8 | static_cast<unsigned char>(byte);
        }
        return number;
    }

    std::string_view bytes;
    bool is_big_endian;
};

/// The TIFF structure in the file's EXIF segment, if it has one.
std::string_view find_exif(std::string_view file) {
    constexpr std::size_t exif_marker = 0xFFE1;
    constexpr std::size_t scan_marker = 0xFFDA;
    constexpr std::string_view signature = "Exif\0\0"sv;
    const Numbers numbers{file, true};
    for (std::size_t at = 2; at + 4 <= file.size() && numbers.at(at, 2) != scan_marker;) {
        const std::size_t length = std::max<std::size_t>(numbers.at(at + 2, 2), 2);
        const std::string_view segment = file.substr(at + 4, length - 2);
        if (numbers.at(at, 2) == exif_marker && segment.starts_with(signature)) {
            return segment.substr(signature.size());
        }
        // Any marker may follow bytes of padding, or stray ones, which libjpeg passes over too.
        const std::size_t marker = numbers.at(at, 2);
        at += marker > 0xFF00 && marker < 0xFFFF ? 2 + length : 1;
    }
    return {};
}

}  // namespace

int jpeg_orientation(std::string_view file) {
    constexpr std::size_t orientation_tag = 0x112;
    constexpr std::size_t entry_size = 12;
    const std::string_view tiff = find_exif(file);
    const Numbers numbers{tiff, tiff.starts_with("MM")};
    const std::size_t directory = numbers.at(4, 4);
    for (std::size_t i = 0; i < numbers.at(directory, 2); ++i) {
        const std::size_t entry = directory + 2 + i * entry_size;
        const std::size_t value = numbers.at(entry + 8, 2);
        if (numbers.at(entry, 2) == orientation_tag && value >= 1 && value <= 8) {
            return static_cast<int>(value);
        }
    }
    return 1;
}

}  // namespace weft::detail::imaging
