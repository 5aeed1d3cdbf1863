// Loads and saves images, in the format that a file's contents or its name ask for.
#include <weft/image.hpp>

#include <algorithm>
#include <span>

#include "array/files/disk.hpp"
#include "array/files/input_file.hpp"
#include "primitives/image/formats.hpp"
#include "runtime/text.hpp"

namespace weft::detail::imaging {
namespace {

/// EXIF's orientations go round the four corners, and from 5 on do so with the axes swapped.
Array turn_upright(Array image, int orientation) {
    const int corner = (orientation - 1) % 4;
    image = orientation > 4 ? image.transpose(0, 1) : image;
    image = corner >= 2 ? image.flip(0) : image;
    return (corner == 1 || corner == 2 ? image.flip(1) : image).contiguous();
}

Array decode_file(std::string_view file, Device device) {
    if (file.starts_with("\x89PNG")) {
        return decode_png(file).to(device);
    }
    if (file.starts_with("\xFF\xD8")) {
        return turn_upright(decode_jpeg(file).to(device), jpeg_orientation(file));
    }
    throw IoError("it is neither a PNG nor a JPEG file");
}

/// Whether the name asks for PNG, rather than JPEG.
bool names_png(const std::string& path) {
    const std::string ending = lower_case(std::filesystem::path(path).extension().string());
    if (ending != ".png" && ending != ".jpg" && ending != ".jpeg") {
        fail<InvalidArgument>("image::save: expected a name in .png, .jpg or .jpeg, got {}", path);
    }
    return ending == ".png";
}

}  // namespace

Decoded::Decoded(std::size_t height, std::size_t width, std::size_t channels)
    : shape_(channels == 1 ? Shape{height, width} : Shape{height, width, channels}),
      pitch_(width * channels),
      bytes_(new(std::nothrow) std::uint8_t[shape_.elements()]) {
    if (!bytes_) {
        fail<OutOfMemory>("image::load: the host has no room for {}", to_string(shape_));
    }
}

Array Decoded::to(Device device) const {
    return Array::from(std::span(row(0), shape_.elements()), shape_, device);
}

}  // namespace weft::detail::imaging

namespace weft::image {

Array load(const std::string& path, Device device) {
    const std::string file = detail::read_whole_file(path);
    try {
        return detail::imaging::decode_file(file, device);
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
    imaging::check_file_extents<InvalidArgument>(
        "image::save: ", geometry.height, geometry.width,
        is_png ? imaging::max_png_side : imaging::max_jpeg_side);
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
