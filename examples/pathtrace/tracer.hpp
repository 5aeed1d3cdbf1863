// A path tracer for matt surfaces under a sun and a sky.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include <glm/glm.hpp>

#include <weft/ray_query.hpp>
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
        vec3 normal = glm::normalize(vec3(hit.normal[0], hit.normal[1], hit.normal[2]));
        normal = glm::faceforward(normal, direction, normal);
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

/// The kernel: it adds one sample to a pixel. The camera looks at a sphere of radius 1.
inline void add_sample(const weft::Thread& thread, weft::ray::BvhView scene,
                       std::span<const vec3> colours, std::uint32_t sample, vec3& total) {
    Random random{static_cast<std::uint32_t>(thread.index() + sample * thread.size()) *
                  0x9E3779B9U};
    const glm::vec2 jitter{random.next(), random.next()};
    const glm::vec2 size(thread.width(), thread.height());
    const glm::vec2 screen = (glm::vec2(thread.x(), thread.y()) + jitter - 0.5F * size) / size.y;

    const vec3 eye(1.1F, 1.3F, 3.4F);
    const vec3 forward = glm::normalize(-eye);
    const vec3 right = glm::normalize(glm::cross(forward, vec3(0, 1, 0)));
    const vec3 direction =
        screen.x * right + screen.y * glm::cross(forward, right) + 2.0F * forward;
    total += follow(scene, colours, eye, glm::normalize(direction), random);
}

}  // namespace tracer
