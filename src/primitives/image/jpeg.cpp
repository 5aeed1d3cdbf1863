// JPEG through libjpeg. TurboJPEG can't tell a harmless warning from that of a truncated file.
#include <array>
#include <cstdio>
#include <utility>

#include "primitives/image/formats.hpp"

// These need <cstdio> first, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace weft::detail::imaging {
namespace {

/// Each scan of a progressive file, however short, costs a pass over the picture.
constexpr int max_scans = 500;

/// This takes the place of a `longjmp`: libjpeg's frames own nothing that its state doesn't.
[[noreturn]] void raise_jpeg_error(j_common_ptr state) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    state->err->format_message(state, text.data());
    throw IoError(text.data());
}

/// Cameras write these flaws. After any other, some of the pixels would be made up.
bool is_harmless(const jpeg_decompress_struct& state) {
    switch (state.err->msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return true;
    // After a scan, bytes that are not padding show that it was misread.
    case JWRN_EXTRANEOUS_DATA:
        return state.input_scan_number == 0 || state.src->next_input_byte[-1] == 0;
    default: return false;
    }
}

/// libjpeg's state for reading or writing one file.
template <class State>
struct Jpeg : State {
    Jpeg() : State{} {
        this->err = jpeg_std_error(&errors);
        errors.error_exit = raise_jpeg_error;
    }
    Jpeg(const Jpeg&) = delete;
    Jpeg& operator=(const Jpeg&) = delete;
    ~Jpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

    jpeg_error_mgr errors{};
};

/// Gathers what libjpeg writes.
struct JpegSink : jpeg_destination_mgr {
    JpegSink()
        : jpeg_destination_mgr{nullptr, 0, [](j_compress_ptr to) { grow(to); }, grow, trim} {}

    static boolean grow(j_compress_ptr state) {
        auto& sink = static_cast<JpegSink&>(*state->dest);
        const std::size_t used = sink.bytes.size();
        sink.free_in_buffer = used + 4096;
        sink.bytes.resize(used + sink.free_in_buffer);
        sink.next_output_byte = reinterpret_cast<JOCTET*>(&sink.bytes[used]);
        return TRUE;
    }

    static void trim(j_compress_ptr state) {
        auto& sink = static_cast<JpegSink&>(*state->dest);
        sink.bytes.resize(sink.bytes.size() - sink.free_in_buffer);
    }

    std::string bytes;
};

}  // namespace

Decoded decode_jpeg(std::string_view file) {
    Jpeg<jpeg_decompress_struct> jpeg;
    jpeg.errors.emit_message = [](j_common_ptr state, int level) {
        if (level < 0 && !is_harmless(*reinterpret_cast<j_decompress_ptr>(state))) {
            raise_jpeg_error(state);
        }
    };
    jpeg_create_decompress(&jpeg);
    jpeg_progress_mgr progress{[](j_common_ptr state) {
        if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > max_scans) {
            fail<IoError>("expected at most {} scans", max_scans);
        }
    }};
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&jpeg, TRUE);
    check_file_extents<IoError>("", jpeg.image_height, jpeg.image_width, max_jpeg_side);
    if (jpeg.out_color_space != JCS_GRAYSCALE && jpeg.out_color_space != JCS_RGB) {
        fail<IoError>("expected grey or RGB, got {} channels{}", jpeg.num_components,
                      jpeg.out_color_space == JCS_CMYK ? " of CMYK" : "");
    }
    jpeg_start_decompress(&jpeg);
    Decoded pixels(jpeg.output_height, jpeg.output_width, jpeg.output_components);
    while (jpeg.output_scanline < jpeg.output_height) {
        JSAMPROW row = pixels.row(jpeg.output_scanline);
        jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_decompress(&jpeg);
    return pixels;
}

std::string encode_jpeg(const std::uint8_t* pixels, Geometry image, int quality) {
    JpegSink sink;
    Jpeg<jpeg_compress_struct> jpeg;
    jpeg_create_compress(&jpeg);
    jpeg.dest = &sink;
    jpeg.image_width = image.width;
    jpeg.image_height = image.height;
    jpeg.input_components = image.channels;
    jpeg.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (std::size_t y = 0; y < jpeg.image_height; ++y) {
        // It only reads the row.
        auto* row = const_cast<JSAMPROW>(pixels + y * image.pitch());
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    return std::move(sink.bytes);
}

}  // namespace weft::detail::imaging
