// Says what a photograph shows, with ResNet-18. The weights are model.safetensors from
// https://huggingface.co/timm/resnet18.a1_in1k, and the labels have a line for each class.
//
//   classify model.safetensors photo.jpg [labels.txt]
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include <weft/image.hpp>
#include <weft/weft.hpp>

#include "resnet.hpp"

namespace {

using weft::Array;

/// What the network was trained on: the middle of the picture at 224 x 224, in ImageNet's units.
Array prepare(Array photo) {
    photo = photo.rank() == 2 ? photo.expand_dims(2) : photo;
    const std::size_t side = (std::min(photo.shape()[0], photo.shape()[1]) * 95 + 99) / 100;
    for (const int axis : {0, 1}) {
        const std::size_t margin = (photo.shape()[axis] - side) / 2;
        photo = photo.slice(axis, margin, margin + side);
    }
    const weft::DType dtype = photo.dtype();
    const int white = dtype == weft::DType::u8 ? 255 : dtype == weft::DType::u16 ? 65535 : 1;
    photo = weft::image::resize(photo, 224, 224, weft::image::Interpolation::lanczos);
    const Array colours = photo.slice(2, 0, photo.shape()[2] < 3 ? 1 : 3).astype(weft::DType::f32);
    const Array scaled = (colours / white - Array::from({0.485F, 0.456F, 0.406F})) /
                         Array::from({0.229F, 0.224F, 0.225F});
    return scaled.permute({2, 0, 1}).expand_dims(0);
}

std::vector<std::string> read_lines(const std::string& path) {
    std::ifstream file(path);
    if (!file) {
        throw std::runtime_error("can't read " + path);
    }
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);) {
        lines.push_back(line);
    }
    return lines;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3 && argc != 4) {
        std::fputs("usage: classify model.safetensors photo.jpg [labels.txt]\n", stderr);
        return 2;
    }
    const std::vector<std::string> labels =
        argc == 4 ? read_lines(argv[3]) : std::vector<std::string>();
    const classify::ResNet18 network(weft::load_safetensors(argv[1]), weft::DType::f32);
    const Array logits = network(prepare(weft::image::load(argv[2])));

    const std::vector<float> chances = softmax(logits).to_vector<float>();
    std::vector<std::size_t> classes(chances.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::stable_sort(classes, std::greater{}, [&](std::size_t i) { return chances[i]; });
    classes.resize(std::min<std::size_t>(classes.size(), 5));
    for (const std::size_t i : classes) {
        std::printf("%5.1f%%  class %3zu  %s\n", 100 * chances[i], i,
                    i < labels.size() ? labels[i].c_str() : "");
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
}
