// A path tracer for matt surfaces under a sun and a sky.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include <glm/glm.hpp>

#include <weft/ray.hpp>
#include <weft/thread.hpp>

namespace tracer {

using glm::vec3;

/// A PCG generator, whose state is one word.
struct Random {
    float next() {
        state = state * 747796405U + 2891336453U;
        const std::uint32_t word = (state >> ((state >> 28) + 4) ^ state) * 277803737U;
        return static_cast<float>((word >> 22 ^ word) >> 8) * 0x1p-24F;
    }

    vec3 on_sphere() {
        const float z = 2 * next() - 1;
        const float angle = 6.2831853F * next();
        const float radius = std::sqrt(1 - z * z);
        return {radius * std::cos(angle), radius * std::sin(angle), z};
    }

    std::uint32_t state;
};

inline weft::ray::Ray ray(vec3 from, vec3 way) {
    return {{from.x, from.y, from.z}, {way.x, way.y, way.z}};
}

inline vec3 sky(vec3 direction) {
    return glm::mix(vec3(0.75F, 0.75F, 0.78F), vec3(0.25F, 0.4F, 0.75F),
                    glm::max(direction.y, 0.0F));
}

/// It stands `angle` radians along a circle, and looks at a sphere of radius 1.
struct Camera {
    Camera(float angle, unsigned width, unsigned height)
        : eye(1.1F * std::cos(angle) + 3.4F * std::sin(angle), 1.3F,
              3.4F * std::cos(angle) - 1.1F * std::sin(angle)),
          forward(glm::normalize(-eye)),
          right(glm::normalize(glm::cross(forward, vec3(0, 1, 0)))),
          size(width, height) {}

    vec3 direction(glm::vec2 pixel) const {
        const glm::vec2 screen = (pixel - 0.5F * size) / size.y;
        return glm::normalize(screen.x * right + screen.y * down() + 2.0F * forward);
    }

    /// A point's place in pixels, and its distance.
    vec3 project(vec3 point) const {
        const vec3 way = point - eye;
        const glm::vec2 across(glm::dot(way, right), glm::dot(way, down()));
        return {0.5F * size + 2 * size.y / glm::dot(way, forward) * across, glm::length(way)};
    }

    vec3 down() const { return glm::cross(forward, right); }

    vec3 eye;
    vec3 forward;
    vec3 right;
    glm::vec2 size;
};

inline vec3 normal_of(const weft::ray::Hit& hit, vec3 direction) {
    const vec3 normal = glm::normalize(vec3(hit.normal[0], hit.normal[1], hit.normal[2]));
    return glm::faceforward(normal, direction, normal);
}

/// One estimate of the light that arrives along a ray.
inline vec3 follow(weft::ray::BvhView scene, std::span<const vec3> colours, vec3 position,
                   vec3 direction, Random& random) {
    vec3 light(0);
    vec3 weight(1);
    for (int bounce = 0; bounce < 5; ++bounce) {
        const weft::ray::Hit hit = closest_hit(scene, ray(position, direction));
        if (!hit) {
            return light + weight * sky(direction);
        }
        const vec3 normal = normal_of(hit, direction);
        // Just off the surface, so that the next rays don't hit it again.
        position += hit.distance * direction + 1e-4F * normal;
        weight *= colours[hit.triangle];

        const vec3 sun = glm::normalize(vec3(-0.7F, 0.8F, 0.45F) + 0.08F * random.on_sphere());
        if (glm::dot(normal, sun) > 0 && !any_hit(scene, ray(position, sun))) {
            light += weight * glm::dot(normal, sun) * vec3(1.7F, 1.45F, 1.1F);
        }
        direction = glm::normalize(normal + 0.999F * random.on_sphere());
    }
    return light;
}

/// Adds one sample to a pixel. It goes through the middle, or with a `spread` of 1 anywhere.
inline void add_sample(const weft::Thread& thread, weft::ray::BvhView scene,
                       std::span<const vec3> colours, const Camera& camera, float spread,
                       std::uint32_t sample, vec3& total) {
    Random random{static_cast<std::uint32_t>(thread.index() + sample * thread.size()) *
                  0x9E3779B9U};
    const glm::vec2 jitter{random.next() - 0.5F, random.next() - 0.5F};
    const glm::vec2 pixel = glm::vec2(thread.x(), thread.y()) + 0.5F + spread * jitter;
    total += follow(scene, colours, camera.eye, camera.direction(pixel), random);
}

/// What the denoiser is told of the point in the middle of a pixel.
struct Guide {
    vec3 albedo;
    vec3 normal;
    vec3 motion;
    float depth;
};

inline void find_guide(const weft::Thread& thread, weft::ray::BvhView scene,
                       std::span<const vec3> colours, const Camera& camera, const Camera& before,
                       Guide& guide) {
    const glm::vec2 pixel = glm::vec2(thread.x(), thread.y()) + 0.5F;
    const vec3 direction = camera.direction(pixel);
    const weft::ray::Hit hit = closest_hit(scene, ray(camera.eye, direction));
    guide = hit ? Guide{colours[hit.triangle], normal_of(hit, direction),
                        before.project(camera.eye + hit.distance * direction) -
                            vec3(pixel, hit.distance),
                        hit.distance}
                : Guide{};
}

/// Views of a picture's guides, as the denoiser takes them.
inline weft::ray::NoisyFrame frame_of(const weft::Array& light, const weft::Vec<Guide>& guides) {
    const std::size_t height = light.shape()[0];
    const std::size_t width = light.shape()[1];
    const auto all = weft::Array::view(guides, 0, {weft::DType::f32, {height, width, 10}});
    return {.color = light,
            .albedo = all.slice(2, 0, 3),
            .depth = all.slice(2, 9, 10).squeeze(2),
            .normal = all.slice(2, 3, 6),
            .motion = all.slice(2, 6, 9)};
}

}  // namespace tracer
