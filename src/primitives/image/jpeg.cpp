// JPEG through TurboJPEG, which knows nothing of EXIF.
#include <turbojpeg.h>

#include <algorithm>

#include "primitives/image/formats.hpp"

namespace weft::detail::imaging {
namespace {

using namespace std::string_view_literals;

struct Jpeg : std::unique_ptr<void, int (*)(tjhandle)> {
    explicit Jpeg(tjhandle handle) : unique_ptr(handle, tjDestroy) {}

    void check(int status) const {
        if (status != 0) {
            throw IoError(tjGetErrorStr2(get()));
        }
    }
};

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
        // Any marker may follow bytes of padding.
        at += numbers.at(at, 2) == 0xFFFF ? 1 : 2 + length;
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

Decoded decode_jpeg(std::string_view file) {
    const Jpeg jpeg(tjInitDecompress());
    const auto* const bytes = reinterpret_cast<const unsigned char*>(file.data());
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colors = 0;
    jpeg.check(tjDecompressHeader3(jpeg.get(), bytes, file.size(), &width, &height, &subsampling,
                                   &colors));
    check_file_extents<IoError>("", height, width, max_jpeg_side);
    if (colors == TJCS_CMYK || colors == TJCS_YCCK) {
        throw IoError("expected grey or RGB, got CMYK");
    }
    const TJPF format = colors == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
    Decoded pixels(height, width, tjPixelSize[format]);
    // A truncated file is only a warning, after which the rest would be made up.
    jpeg.check(tjDecompress2(jpeg.get(), bytes, file.size(), pixels.row(0), width, 0, height,
                             format, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
    return pixels;
}

std::string encode_jpeg(const std::uint8_t* pixels, Geometry image, int quality) {
    const Jpeg jpeg(tjInitCompress());
    const bool is_grey = image.channels == 1;
    unsigned char* bytes = nullptr;
    unsigned long size = 0;
    const int status = tjCompress2(jpeg.get(), pixels, image.width, 0, image.height,
                                   is_grey ? TJPF_GRAY : TJPF_RGB, &bytes, &size,
                                   is_grey ? TJSAMP_GRAY : TJSAMP_420, quality, TJFLAG_ACCURATEDCT);
    const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owner(bytes, tjFree);
    jpeg.check(status);
    return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace weft::detail::imaging
