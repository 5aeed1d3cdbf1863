// Runs a photograph through filters, in the order in which they are named.
//
//   filter photo.jpg edges.png --width 800 --grey --blur 1.5 --edges --threshold 40
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <weft/image.hpp>
#include <weft/weft.hpp>

namespace {

namespace image = weft::image;
using weft::Array;
using weft::DType;

double white_of(DType dtype) {
    if (dtype != DType::u8 && dtype != DType::u16 && dtype != DType::f32) {
        throw weft::InvalidArgument("expected a picture of u8, u16 or f32");
    }
    return dtype == DType::f32 ? 1 : dtype == DType::u8 ? 255 : 65535;
}

/// Lays a picture with alpha on white, since no step should filter alpha as if it were a colour.
Array flatten(const Array& picture, double white) {
    if (picture.rank() == 2 || picture.shape()[2] == 3) {
        return picture;
    }
    const Array alpha = picture.slice(2, -1, 4) / white;
    const Array colours = picture.slice(2, 0, -1) * alpha + white * (1 - alpha);
    return colours.shape()[2] == 1 ? colours.squeeze(2) : colours;
}

Array to_grey(const Array& picture) {
    return picture.rank() == 2 ? picture : sum(picture * Array::from({0.299F, 0.587F, 0.114F}), 2);
}

Array to_width(const Array& picture, int width, image::Edge edge) {
    const double height = 1.0 * picture.shape()[0] * width / picture.shape()[1];
    return image::resize(picture, std::max(std::lround(height), 1L), width,
                         image::Interpolation::lanczos, edge);
}

}  // namespace

int main(int argc, char** argv) try {
    std::string input;
    std::string output;
    std::string edge_name = "clamp";
    int quality = 95;
    const std::map<std::string, image::Edge> edges{{"clamp", image::Edge::clamp},
                                                   {"zero", image::Edge::zero},
                                                   {"mirror", image::Edge::mirror}};

    CLI::App app("Filters a photograph. Steps run in the order given, and may be repeated.");
    app.add_option("input", input, "An image file")->required();
    app.add_option("output", output, "A name such as a.png, of a format that holds its dtype")
        ->required();
    app.add_option("--border", edge_name, "What lies outside it")->check(CLI::IsMember(edges));
    app.add_option("--quality", quality, "JPEG's, from 1 to 100");

    Array picture;
    double white = 0;
    image::Edge edge{};
    std::vector<std::function<Array()>> steps;
    const auto with_number = [&]<class T>(const char* name, T, const char* help, auto filter) {
        const auto add = [&steps, filter](T number) {
            steps.emplace_back([=] { return filter(number); });
        };
        return app.add_option_function<T>(name, add, help)->trigger_on_parse()->group("Steps");
    };
    const auto with_flag = [&](const char* name, const char* help, auto filter) {
        const auto add = [&steps, filter] { steps.emplace_back(filter); };
        app.add_flag_callback(name, add, help)->trigger_on_parse()->group("Steps");
    };
    with_number("--width", 0, "Resize to this width", [&](int width) {
        return to_width(picture, width, edge);
    })->check(CLI::PositiveNumber);
    with_number("--blur", 0.0, "Gaussian blur of this sigma",
                [&](double sigma) { return image::gaussian_blur(picture, sigma, edge); });
    with_number("--sharpen", 0.0, "Unsharp mask of this sigma", [&](double sigma) {
        return 2 * picture - image::gaussian_blur(picture, sigma, edge);
    });
    with_number("--box", 0, "Mean of a window this wide",
                [&](int size) { return image::box_blur(picture, size, edge); });
    with_number("--median", 0, "Its median",
                [&](int size) { return image::median(picture, size, edge); });
    with_number("--erode", 0, "Its minimum",
                [&](int size) { return image::erode(picture, size, edge); });
    with_number("--dilate", 0, "Its maximum",
                [&](int size) { return image::dilate(picture, size, edge); });
    with_number("--threshold", 0.0, "White above this level, else black",
                [&](double level) { return image::threshold(picture, level, white); });
    with_flag("--edges", "Sobel's gradient", [&] { return image::sobel(picture, edge); });
    with_flag("--grey", "Drop the colour", [&] { return to_grey(picture); });
    CLI11_PARSE(app, argc, argv);

    // In f32 the steps lose nothing to rounding.
    picture = image::load(input);
    const DType dtype = picture.dtype();
    white = white_of(dtype);
    picture = flatten(picture.astype(DType::f32), white);
    edge = edges.at(edge_name);
    for (const auto& step : steps) {
        picture = step();
    }
    picture = dtype == DType::f32 ? picture : rint(clip(picture, 0, white)).astype(dtype);
    image::save(output, picture, quality);
    std::printf("wrote %s: %s, filtered on %s\n", output.c_str(),
                to_string(picture.shape()).c_str(), to_string(picture.device()).c_str());
    return 0;
} catch (const weft::Error& error) {
    std::fprintf(stderr, "filter: %s\n", error.what());
    return 1;
}
