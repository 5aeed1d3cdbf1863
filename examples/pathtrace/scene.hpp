// Reads a mesh with Assimp, and stands it on a floor.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <list>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <assimp/DefaultIOSystem.h>
#include <assimp/MemoryIOWrapper.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <glm/glm.hpp>

namespace tracer {

struct Scene {
    std::vector<float> vertices;
    std::vector<int> triangles;
    std::vector<glm::vec3> colours;
};

/// Assimp takes a byte-order mark for a part of the first line, and may drop that line. So this
/// gives it plain UTF-8.
class FilesWithoutMarks : public Assimp::DefaultIOSystem {
public:
    Assimp::IOStream* Open(const char* path, const char* mode) override {
        if (!std::filesystem::is_regular_file(path) || std::string_view(path).ends_with(".bin")) {
            return DefaultIOSystem::Open(path, mode);
        }
        std::ifstream file(path, std::ios::binary);
        std::string text(std::istreambuf_iterator<char>(file), {});
        if (text.starts_with("\xef\xbb\xbf")) {
            text.erase(0, 3);
        } else if (text.starts_with("\xff\xfe")) {
            std::u16string wide(text.size() / 2 - 1, 0);
            std::memcpy(wide.data(), &text[2], 2 * wide.size());
            text = std::filesystem::path(wide).string();
        } else {
            return DefaultIOSystem::Open(path, mode);
        }
        const std::string& kept = texts_.emplace_back(std::move(text));
        return new Assimp::MemoryIOStream(reinterpret_cast<const std::uint8_t*>(kept.data()),
                                          kept.size());
    }

private:
    std::list<std::string> texts_;
};

/// The mean of a face's vertex colours, or else its material's, or else clay.
inline glm::vec3 colour_of(const aiFace& face, const aiMesh& mesh, const aiMaterial& material) {
    aiColor4D colour(0);
    if (mesh.HasVertexColors(0)) {
        for (int corner = 0; corner < 3; ++corner) {
            colour += mesh.mColors[0][face.mIndices[corner]] / 3.0F;
        }
    } else if (material.Get(AI_MATKEY_BASE_COLOR, colour) != aiReturn_SUCCESS &&
               (material.GetName().length == 0 ||
                material.GetName() == aiString(AI_DEFAULT_MATERIAL_NAME) ||
                material.Get(AI_MATKEY_COLOR_DIFFUSE, colour) != aiReturn_SUCCESS)) {
        return {0.75F, 0.28F, 0.14F};
    }
    return {colour.r, colour.g, colour.b};
}

inline Scene read_mesh(const std::string& path) {
    Assimp::DefaultLogger::create(nullptr, Assimp::Logger::NORMAL, 0)
        ->attachStream(Assimp::LogStream::createDefaultStream(aiDefaultLogStream_STDERR),
                       Assimp::Logger::Err);
    Assimp::Importer importer;
    importer.SetIOHandler(new FilesWithoutMarks);
    const aiScene* const file =
        importer.ReadFile(path, aiProcess_ValidateDataStructure | aiProcess_Triangulate |
                                    aiProcess_PreTransformVertices);
    if (file == nullptr) {
        throw std::runtime_error("can't read " + path + ": " + importer.GetErrorString());
    }
    Scene scene;
    for (const aiMesh* const mesh : std::span(file->mMeshes, file->mNumMeshes)) {
        const auto first = static_cast<unsigned>(scene.vertices.size() / 3);
        for (const aiVector3D& vertex : std::span(mesh->mVertices, mesh->mNumVertices)) {
            scene.vertices.insert(scene.vertices.end(), {vertex.x, vertex.y, vertex.z});
        }
        for (const aiFace& face : std::span(mesh->mFaces, mesh->mNumFaces)) {
            if (face.mNumIndices == 3) {
                for (const unsigned corner : std::span(face.mIndices, 3)) {
                    scene.triangles.push_back(static_cast<int>(first + corner));
                }
                scene.colours.push_back(
                    colour_of(face, *mesh, *file->mMaterials[mesh->mMaterialIndex]));
            }
        }
    }
    if (scene.triangles.empty()) {
        throw std::runtime_error(path + " has no faces");
    }
    return scene;
}

/// Fits the mesh into the sphere that the camera sees, and lays a floor under it.
inline void stage(Scene& scene) {
    glm::vec3 low(INFINITY);
    glm::vec3 high(-INFINITY);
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

}  // namespace tracer
