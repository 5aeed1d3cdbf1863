// Stands an OBJ mesh on a floor, traces paths of light through the scene, and writes a picture.
//
//   pathtrace mesh.obj [picture.png [samples [width]]]
#include <tiny_obj_loader.h>

#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/image.hpp>
#include <weft/ray.hpp>
#include <weft/weft.hpp>

#include "tracer.hpp"

namespace {

using glm::vec3;

struct Scene {
    std::vector<float> vertices;
    std::vector<int> triangles;
    std::vector<vec3> colours;
};

Scene read_mesh(const std::string& path) {
    tinyobj::ObjReader reader;
    if (!reader.ParseFromFile(path)) {
        throw std::runtime_error(reader.Error().substr(0, reader.Error().find('\n')));
    }
    std::fputs(reader.Warning().c_str(), stderr);
    Scene scene{reader.GetAttrib().vertices, {}, {}};
    for (const tinyobj::shape_t& shape : reader.GetShapes()) {
        for (const tinyobj::index_t& corner : shape.mesh.indices) {
            if (std::size_t(corner.vertex_index) >= scene.vertices.size() / 3) {
                throw std::runtime_error(path + " has a face with a vertex that doesn't exist");
            }
            scene.triangles.push_back(corner.vertex_index);
        }
        for (const int material : shape.mesh.material_ids) {
            constexpr float clay[] = {0.75F, 0.28F, 0.14F};
            const float* rgb = material < 0 ? clay : reader.GetMaterials().at(material).diffuse;
            scene.colours.emplace_back(rgb[0], rgb[1], rgb[2]);
        }
    }
    if (scene.triangles.empty()) {
        throw std::runtime_error(path + " has no faces");
    }
    return scene;
}

/// Fits the mesh into the sphere that the camera sees, and lays a floor under it.
void stage(Scene& scene) {
    vec3 low(INFINITY);
    vec3 high(-INFINITY);
    for (std::size_t i = 0; i < scene.vertices.size(); ++i) {
        low[i % 3] = std::fmin(low[i % 3], scene.vertices[i]);
        high[i % 3] = std::fmax(high[i % 3], scene.vertices[i]);
    }
    const float scale = 2 / glm::distance(low, high);
    if (!std::isnormal(scale)) {
        throw std::runtime_error("the mesh's size is zero, or too large for a float");
    }
    for (std::size_t i = 0; i < scene.vertices.size(); ++i) {
        scene.vertices[i] = (scene.vertices[i] - (low + high)[i % 3] / 2) * scale;
    }
    const int first = static_cast<int>(scene.vertices.size() / 3);
    const float y = (low - high).y / 2 * scale - 1e-3F;
    scene.vertices.insert(scene.vertices.end(), {-200, y, -100, 200, y, -100, 0, y, 200});
    scene.triangles.insert(scene.triangles.end(), {first, first + 1, first + 2});
    scene.colours.emplace_back(0.5F);
}

unsigned parse_count(const char* name, const std::string& text) {
    unsigned count = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > 16384) {
        throw std::invalid_argument(name + (" must be from 1 to 16384, not " + text));
    }
    return count;
}

void show_progress(unsigned done, unsigned total) {
    const std::string bar(40 * done / total, '#');
    std::fprintf(stderr, "\r[%-40s] %u of %u samples%s", bar.c_str(), done, total,
                 done == total ? "\n" : "");
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2 || argc > 5 || argv[1][0] == '-') {
        std::fputs("usage: pathtrace mesh.obj [picture.png [samples [width]]]\n", stderr);
        return 2;
    }
    const char* picture = argc > 2 ? argv[2] : "pathtrace.png";
    const unsigned samples = argc > 3 ? parse_count("samples", argv[3]) : 64;
    const unsigned width = argc > 4 ? parse_count("width", argv[4]) : 1024;
    const unsigned height = (3 * width + 3) / 4;

    Scene scene = read_mesh(argv[1]);
    stage(scene);
    const weft::ray::Bvh bvh(weft::Array::from(scene.vertices, {-1, 3}),
                             weft::Array::from(scene.triangles, {-1, 3}));
    const weft::Vec<vec3> colours(scene.colours);

    weft::Vec<vec3> totals(std::size_t{width} * height);
    for (unsigned sample = 0; sample < samples; ++sample) {
        show_progress(sample, samples);
        weft::launch<tracer::add_sample>(weft::Space(width, height), bvh, colours, sample, totals);
        bvh.device().wait();
    }
    show_progress(samples, samples);

    const auto light =
        weft::Array::view(totals, 0, {weft::DType::f32, {height, width, 3}}) / samples;
    const weft::Array toned = weft::power(1 - weft::exp(-light), 1 / 2.2F);
    weft::image::save(picture, weft::round(255 * toned).astype(weft::DType::u8));
    std::printf("wrote %s: %zu triangles, on %s\n", picture, bvh.size() - 1,
                to_string(bvh.device()).c_str());
} catch (const std::exception& error) {
    std::fprintf(stderr, "pathtrace: %s\n", error.what());
    return 1;
}
