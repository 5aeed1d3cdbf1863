// PNG through libpng, and JPEG through TurboJPEG.
#include <weft/image.hpp>

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <span>

#include "array/files/disk.hpp"
#include "primitives/image/geometry.hpp"
#include "runtime/errors.hpp"

namespace weft::detail::imaging {
namespace {

/// A few bytes of header can ask for any size.
constexpr std::size_t max_file_pixels = std::size_t{1} << 30;

/// Decoded pixels. They start uninitialised, so a truncated file touches little of their memory.
class Decoded {
public:
    Decoded(std::size_t height, std::size_t width, std::size_t channels)
        : shape_(channels == 1 ? Shape{height, width} : Shape{height, width, channels}) {
        if (height * width == 0 || height * width > max_file_pixels) {
            fail<IoError>("expected 1 to 2^30 pixels, got {} x {}", height, width);
        }
        bytes_.reset(new (std::nothrow) std::uint8_t[shape_.elements()]);
        if (!bytes_) {
            fail<OutOfMemory>("image::load: the host has no room for {}", to_string(shape_));
        }
    }

    std::uint8_t* data() const { return bytes_.get(); }
    Array to(Device device) const {
        return Array::from(std::span(data(), shape_.elements()), shape_, device);
    }

private:
    Shape shape_;
    std::unique_ptr<std::uint8_t[]> bytes_;
};

struct Png : png_image {
    Png() : png_image{.version = PNG_IMAGE_VERSION} {}
    Png(const Png&) = delete;
    Png& operator=(const Png&) = delete;
    ~Png() { png_image_free(this); }

    void check(int success) const {
        if (success == 0) {
            throw IoError(message);
        }
    }
};

struct Jpeg : std::unique_ptr<void, int (*)(tjhandle)> {
    explicit Jpeg(tjhandle handle) : unique_ptr(handle, tjDestroy) {}

    void check(int status) const {
        if (status != 0) {
            throw IoError(tjGetErrorStr2(get()));
        }
    }
};

Decoded decode_png(std::string_view file) {
    Png png;
    png.check(png_image_begin_read_from_memory(&png, file.data(), file.size()));
    png.format &= PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_ALPHA;
    // Otherwise libpng takes 16-bit samples to be linear, and brightens them.
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    Decoded pixels(png.height, png.width, PNG_IMAGE_PIXEL_CHANNELS(png.format));
    png.check(png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr));
    return pixels;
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
    const TJPF format = colors == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
    Decoded pixels(height, width, tjPixelSize[format]);
    // A truncated file is only a warning, after which the rest would be made up.
    jpeg.check(tjDecompress2(jpeg.get(), bytes, file.size(), pixels.data(), width, 0, height,
                             format, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
    return pixels;
}

Decoded decode_file(std::string_view file) {
    if (file.starts_with("\x89PNG")) {
        return decode_png(file);
    }
    if (file.starts_with("\xFF\xD8")) {
        return decode_jpeg(file);
    }
    throw IoError("it is neither a PNG nor a JPEG file");
}

std::string encode_png(const std::uint8_t* pixels, Geometry image) {
    constexpr std::array formats{PNG_FORMAT_GRAY + 0U, PNG_FORMAT_GA, PNG_FORMAT_RGB,
                                 PNG_FORMAT_RGBA};
    Png png;
    png.width = image.width;
    png.height = image.height;
    png.format = formats.at(image.channels - 1);
    std::size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    std::string file(size, 0);
    png.check(png_image_write_to_memory(&png, file.data(), &size, 0, pixels, 0, nullptr));
    file.resize(size);
    return file;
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

/// Whether the name asks for PNG, rather than JPEG.
bool names_png(const std::string& path) {
    std::string ending = std::filesystem::path(path).extension();
    std::ranges::transform(ending, ending.begin(), [](unsigned char c) { return std::tolower(c); });
    if (ending != ".png" && ending != ".jpg" && ending != ".jpeg") {
        fail<InvalidArgument>("image::save: expected a name in .png, .jpg or .jpeg, got {}", path);
    }
    return ending == ".png";
}

}  // namespace
}  // namespace weft::detail::imaging

namespace weft::image {

Array load(const std::string& path, Device device) {
    const detail::MappedFile file(path);
    try {
        return detail::imaging::decode_file(file.bytes()).to(device);
    } catch (const IoError& error) {
        detail::fail<IoError>("can't load {}: {}", path, error.what());
    }
}

void save(const std::string& path, const Array& image, int quality) {
    using namespace detail;
    const imaging::Geometry geometry = imaging::geometry_of("image::save", image.shape());
    const bool is_png = imaging::names_png(path);
    if (image.dtype() != DType::u8) {
        fail<InvalidArgument>("image::save: expected u8, got {}; scale it to 0 to 255, and cast it",
                              to_string(image.dtype()));
    }
    if (image.size() == 0 || image.size() / geometry.channels > imaging::max_file_pixels) {
        fail<InvalidArgument>("image::save: expected 1 to 2^30 pixels, got the shape {}",
                              to_string(image.shape()));
    }
    if (!is_png && geometry.channels % 2 == 0) {
        fail<InvalidArgument>("image::save: expected 1 or 3 channels for JPEG, got the shape {}",
                              to_string(image.shape()));
    }
    if (quality < 1 || quality > 100) {
        fail<InvalidArgument>("image::save: expected a quality from 1 to 100, got {}", quality);
    }
    const std::vector<std::uint8_t> pixels = image.to_vector<std::uint8_t>();
    std::string bytes;
    try {
        bytes = is_png ? imaging::encode_png(pixels.data(), geometry)
                       : imaging::encode_jpeg(pixels.data(), geometry, quality);
    } catch (const IoError& error) {
        fail<IoError>("can't save {}: {}", path, error.what());
    }
    Replacement file(path);
    file.append(bytes);
    file.commit();
}

}  // namespace weft::image
