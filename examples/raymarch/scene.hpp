// A ray-marched scene in ordinary C++ with GLM. Nothing here knows about a device.
#pragma once

#include <cmath>
#include <cstdint>

#include <glm/glm.hpp>

namespace scene {

using glm::vec2;
using glm::vec3;

enum class Material { floor, warp, weft, brass, pearl, glaze };

struct Surface {
    float distance;
    Material material;
};

struct Finish {
    vec3 colour;
    float reflectance;
};

constexpr float far_away = 40.0F;

inline Surface nearer(Surface a, Surface b) { return a.distance < b.distance ? a : b; }

/// The distance to a row of parallel threads that run along x, each rising where its neighbours
/// dip. `phase` is 1 or -1.
inline float threads(vec3 p, float phase) {
    constexpr float pitch = 0.5F;
    constexpr float radius = 0.105F;
    const float row = glm::clamp(std::floor(p.z / pitch + 0.5F), -4.0F, 4.0F);
    const float parity = 1.0F - 4.0F * glm::fract(0.5F * row);
    const float along = glm::clamp(p.x, -2.4F, 2.4F);
    const float height = 0.2F + 0.1F * phase * parity * std::cos(along * 3.14159265F / pitch);
    const float across = glm::max(std::abs(p.z - row * pitch) - 0.08F, 0.0F);
    // The slope of a thread makes this distance an overestimate, which the factor takes back.
    return 0.8F * (glm::length(vec3(p.x - along, p.y - height, across)) - radius);
}

inline float ring(vec3 p, float radius, float thickness) {
    return glm::length(vec2(glm::length(vec2(p.x, p.y)) - radius, p.z)) - thickness;
}

inline Surface nearest(vec3 p) {
    Surface surface{p.y, Material::floor};
    surface = nearer(surface, {glm::length(p - vec3(0.75F, 1.15F, 0.25F)) - 0.8F, Material::pearl});
    surface = nearer(surface, {glm::length(p - vec3(-0.75F, 0.7F, 1.25F)) - 0.4F, Material::glaze});
    surface = nearer(surface, {ring(p - vec3(-1.0F, 1.4F, -0.75F), 0.88F, 0.2F), Material::brass});
    const float above_cloth = p.y - 0.45F;
    if (above_cloth > surface.distance) {
        return surface;
    }
    surface = nearer(surface, {threads(p, 1.0F), Material::warp});
    return nearer(surface, {threads(vec3(p.z, p.y, p.x), -1.0F), Material::weft});
}

inline Finish finish_of(Material material) {
    switch (material) {
    case Material::warp: return {{0.03F, 0.16F, 0.33F}, 0.03F};
    case Material::weft: return {{0.80F, 0.66F, 0.48F}, 0.03F};
    case Material::brass: return {{0.85F, 0.48F, 0.10F}, 0.35F};
    case Material::pearl: return {{0.75F, 0.78F, 0.82F}, 0.80F};
    case Material::glaze: return {{0.70F, 0.05F, 0.03F}, 0.08F};
    default: return {{0.42F, 0.41F, 0.42F}, 0.04F};
    }
}

/// The first surface along a ray, or one at `far_away` or beyond.
inline Surface march(vec3 origin, vec3 direction) {
    Surface hit{0.0F, Material::floor};
    for (int step = 0; step < 160 && hit.distance < far_away; ++step) {
        const Surface surface = nearest(origin + hit.distance * direction);
        hit = {hit.distance + surface.distance, surface.material};
        if (surface.distance < 0.0002F * hit.distance) {
            break;
        }
    }
    return hit;
}

/// The slope of the distance, from the corners of a small tetrahedron.
inline vec3 normal_at(vec3 p) {
    vec3 slope(0.0F);
    for (int corner = 0; corner < 4; ++corner) {
        const float x = corner % 2 == 0 ? 1.0F : -1.0F;
        const float y = corner < 2 ? 1.0F : -1.0F;
        const vec3 offset(x, y, x * y);
        slope += offset * nearest(p + 0.002F * offset).distance;
    }
    return glm::normalize(slope);
}

/// The share of the sun that `p` sees: the closer the ray passes to a surface, the less.
inline float sunlight(vec3 p, vec3 sun) {
    float light = 1.0F;
    float travelled = 0.03F;
    for (int step = 0; step < 64 && light > 0.0F && p.y + travelled * sun.y < 2.8F; ++step) {
        const float clearance = nearest(p + travelled * sun).distance;
        light = glm::min(light, 9.0F * clearance / travelled);
        travelled += glm::clamp(0.6F * clearance, 0.02F, 0.15F);
    }
    return glm::smoothstep(0.0F, 1.0F, light);
}

/// The share of the sky that nearby surfaces leave open.
inline float openness(vec3 p, vec3 normal) {
    float blocked = 0.0F;
    for (float reach = 0.04F; reach < 1.0F; reach *= 2.0F) {
        blocked += 1.0F - nearest(p + reach * normal).distance / reach;
    }
    return glm::clamp(1.0F - 0.24F * blocked, 0.0F, 1.0F);
}

inline vec3 sky(vec3 direction) {
    const float height = std::sqrt(glm::max(direction.y, 0.0F));
    return glm::mix(vec3(0.95F, 0.80F, 0.68F), vec3(0.18F, 0.38F, 0.80F), height);
}

/// The light that arrives along a ray, through up to two reflections.
inline vec3 trace(vec3 origin, vec3 direction) {
    const vec3 sun = glm::normalize(vec3(-0.75F, 0.62F, 0.35F));
    const vec3 sun_colour(2.6F, 2.1F, 1.55F);
    vec3 light(0.0F);
    vec3 weight(1.0F);
    for (int bounce = 0; bounce < 3 && weight.r > 0.06F; ++bounce) {
        const Surface hit = march(origin, direction);
        if (hit.distance >= far_away) {
            break;
        }
        const vec3 p = origin + hit.distance * direction;
        const vec3 normal = normal_at(p);
        const Finish finish = finish_of(hit.material);
        const float lit = glm::max(glm::dot(normal, sun), 0.0F) * sunlight(p, sun);
        const float open = openness(p, normal);
        const vec3 ambient = open * (0.4F + 0.2F * normal.y) * vec3(0.65F, 0.85F, 1.25F);
        const float facing = glm::max(glm::dot(normal, glm::normalize(sun - direction)), 0.0F);
        const vec3 diffuse = finish.colour * (lit * sun_colour + ambient);
        const vec3 glint = 0.9F * lit * std::pow(facing, 90.0F) * sun_colour;

        const float clear = 1.0F - glm::smoothstep(8.0F, far_away, hit.distance);
        const vec3 colour = (1.0F - finish.reflectance) * diffuse + glint;
        light += weight * glm::mix(sky(direction), colour, clear);
        const vec3 tint = hit.material == Material::brass ? finish.colour : vec3(1.0F);
        weight *= clear * open * finish.reflectance * tint;
        origin = p + 0.01F * normal;
        direction = glm::reflect(direction, normal);
    }
    return light + weight * sky(direction);
}

/// What the camera looks at, and from where unless it is moved.
inline vec3 focus() { return {0.0F, 0.45F, 0.0F}; }
inline vec3 usual_eye() { return {2.6F, 3.3F, 6.2F}; }

/// The colour, as RGBA bytes, of the pixel at `position` in a picture whose row 0 is the top.
inline std::uint32_t pixel_at(vec2 position, vec2 size, vec3 eye = usual_eye()) {
    const vec3 forward = glm::normalize(focus() - eye);
    const vec3 right = glm::normalize(glm::cross(forward, vec3(0.0F, 1.0F, 0.0F)));
    const vec3 down = glm::cross(forward, right);
    const vec2 screen = (position + 0.5F - 0.5F * size) / size.y;
    const vec3 ray = glm::normalize(screen.x * right + screen.y * down + 1.55F * forward);

    const vec3 light = trace(eye, ray) * (1.0F - 0.45F * glm::dot(screen, screen));
    const vec3 toned = 1.0F - glm::exp(-1.3F * light);
    return glm::packUnorm4x8(glm::vec4(glm::sqrt(toned), 1.0F));
}

}  // namespace scene
