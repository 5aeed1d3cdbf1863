// PNG through libpng. Its simplified interface would convert the samples to sRGB, where other
// readers give them as stored.
#include <png.h>

#include <algorithm>
#include <array>

#include "primitives/image/formats.hpp"

namespace weft::detail::imaging {
namespace {

/// libpng's state for reading or writing one file.
class Png {
public:
    explicit Png(bool writes)
        : writes_(writes),
          state_((writes ? png_create_write_struct : png_create_read_struct)(
              PNG_LIBPNG_VER_STRING, nullptr, raise, [](png_structp, png_const_charp) {})),
          info_(png_create_info_struct(state_)) {
        if (info_ == nullptr) {
            destroy();
            throw IoError("libpng can't start");
        }
        // Its own refusal would not name the size.
        png_set_user_limits(state_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    }

    Png(const Png&) = delete;
    Png& operator=(const Png&) = delete;
    ~Png() { destroy(); }

    operator png_structp() const { return state_; }
    png_infop info() const { return info_; }

private:
    /// This takes the place of a `longjmp`: libpng's frames own nothing that `state_` doesn't.
    [[noreturn]] static void raise(png_structp /*state*/, png_const_charp message) {
        throw IoError(message);
    }

    void destroy() {
        writes_ ? png_destroy_write_struct(&state_, &info_)
                : png_destroy_read_struct(&state_, &info_, nullptr);
    }

    bool writes_;
    png_structp state_;
    png_infop info_;
};

void take_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > rest.size()) {
        png_error(png, "the file ends too soon");
    }
    std::copy_n(rest.begin(), count, bytes);
    rest.remove_prefix(count);
}

void append_bytes(png_structp png, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(bytes), count);
}

}  // namespace

Decoded decode_png(std::string_view file) {
    const Png png(false);
    png_set_read_fn(png, &file, take_bytes);
    // By default a damaged chunk of transparency would just be left out.
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, png.info());
    const std::size_t height = png_get_image_height(png, png.info());
    const std::size_t width = png_get_image_width(png, png.info());
    check_file_extents<IoError>("", height, width, max_png_side);

    png_set_expand(png);
    png_set_strip_16(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, png.info());
    Decoded pixels(height, width, png_get_channels(png, png.info()));
    for (std::size_t row = 0; row < passes * height; ++row) {
        png_read_row(png, pixels.row(row % height), nullptr);
    }
    png_read_end(png, nullptr);
    return pixels;
}

std::string encode_png(const std::uint8_t* pixels, Geometry image) {
    constexpr std::array colors{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    std::string file;
    const Png png(true);
    png_set_write_fn(png, &file, append_bytes, [](png_structp) {});
    png_set_IHDR(png, png.info(), image.width, image.height, 8, colors.at(image.channels - 1),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, png.info());
    for (int row = 0; row < image.height; ++row) {
        png_write_row(png, pixels + static_cast<std::size_t>(row) * image.pitch());
    }
    png_write_end(png, nullptr);
    return file;
}

}  // namespace weft::detail::imaging
