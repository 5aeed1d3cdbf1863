// Rays against a knot of a million triangles in a closed room, beside Embree on all the cores.
#include <cmath>
#include <memory>
#include <optional>
#include <string>

#include <weft/elementwise.hpp>
#include <weft/flow.hpp>
#include <weft/random.hpp>
#include <weft/ray.hpp>

#include "data.hpp"
#include "ray/embree.hpp"
#include "ray/mesh.hpp"
#include "trial.hpp"

namespace bench {
namespace {

constexpr std::size_t patch_side = 8;

Mesh knot_in_room(const Trial& trial) {
    Mesh mesh = knot(trial.scaled(4096, 2) + 3, trial.scaled(128, 2) + 3);
    mesh.add_box({-9, -9, -2}, {9, 9, 9});
    return mesh;
}

/// From anywhere around the knot, towards any part of it.
std::vector<Ray> scattered_rays(const Mesh& mesh, std::size_t count) {
    return tabulate(count, [&, random = Random()](std::size_t i) {
        const auto between = [&](int draw, float limit) {
            return random.between(4 * i + draw, -limit, limit);
        };
        const std::size_t triangle = random.bits(4 * i + 3) % mesh.triangles.size();
        return ray_towards({between(0, 4), between(1, 4), between(2, 1.9F)},
                           mesh.point_on(triangle, 0.3, 0.3));
    });
}

/// Trying every triangle is slow, so it judges only some of the rays.
auto distance_check(const Mesh& mesh, const std::vector<Ray>& rays) {
    const std::size_t stride = rays.size() / 256 + 1;
    const auto exact = tabulate(rays.size() / stride, [&](std::size_t i) {
        return mesh.closest_hit(rays[i * stride]).distance;
    });
    return [=](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) {
            if (i % stride == 0 && i / stride < exact.size()) {
                return Expected{exact[i / stride], 1e-4 * (1 + exact[i / stride])};
            }
            // The room is closed, so every ray hits something.
            return Expected{1e6, 1e6};
        });
    };
}

void trace_singly(const EmbreeScene& scene, const std::vector<Ray>& rays, std::span<Hit> hits) {
    for_ranges(rays.size(), [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            hits[i] = scene.closest_hit(rays[i]);
        }
    });
}

/// The rays are those of a square image, whose side is a multiple of a patch's.
void trace_in_patches(const EmbreeScene& scene, const std::vector<Ray>& rays, std::span<Hit> hits) {
    const auto side = static_cast<std::size_t>(std::sqrt(rays.size()));
    for_ranges(rays.size() / EmbreeScene::bundle_size, [&](std::size_t begin, std::size_t end) {
        std::array<Ray, EmbreeScene::bundle_size> bundle;
        std::array<Hit, EmbreeScene::bundle_size> found;
        for (std::size_t left = begin * patch_side; left < end * patch_side; left += patch_side) {
            const std::size_t corner = left / side * patch_side * side + left % side;
            for (std::size_t row = 0; row < patch_side; ++row) {
                std::copy_n(&rays[corner + row * side], patch_side, &bundle[row * patch_side]);
            }
            scene.closest_hits(bundle, found);
            for (std::size_t row = 0; row < patch_side; ++row) {
                std::copy_n(&found[row * patch_side], patch_side, &hits[corner + row * side]);
            }
        }
    });
}

Side<float> side_giving_floats(std::function<void()> start,
                               const std::function<weft::Array()>& result) {
    return {{"Weft", std::move(start), [] { weft::Device::current().wait(); }},
            [=](std::span<float> values) { result().as_slice<float>().copy_to(values); }};
}

void compare_queries(Trial& trial, const Mesh& mesh, const std::vector<Ray>& rays,
                     const weft::Shape& shape, decltype(trace_singly)& trace) {
    const weft::ray::Bvh bvh = mesh.bvh();
    const weft::Array origins = array_of(rays, &Ray::origin).reshape(shape);
    const weft::Array directions = array_of(rays, &Ray::direction).reshape(shape);
    weft::ray::Hits ours;
    const auto query = [&] { ours = closest_hit(bvh, origins, directions); };

    std::optional<EmbreeScene> scene;
    std::optional<Side<float>> peer;
    std::vector<Hit> theirs(rays.size());
    if (const Embree* embree = Embree::open()) {
        scene.emplace(*embree, mesh);
        peer = {{"Embree", [&] { trace(*scene, rays, theirs); }, [] {}},
                [&](std::span<float> values) {
                    std::ranges::transform(theirs, values.begin(), &Hit::distance);
                }};
    }
    trial.compare({std::to_string(rays.size()), 1.0 * rays.size(), "Gray/s"}, rays.size(),
                  distance_check(mesh, rays),
                  side_giving_floats(query, [&] { return ours.distance; }), peer);
}

/// From a camera that the knot fills.
void run_primary_rays(Trial& trial) {
    const std::size_t side = patch_side * trial.scaled(2048 / patch_side, 2);
    const auto rays = tabulate(side * side, [side](std::size_t i) {
        const auto across = [side](std::size_t pixel) { return 6.0 * pixel / side - 3; };
        return ray_towards({0.1F, -3, 7}, {across(i % side), across(i / side), 0});
    });
    compare_queries(trial, knot_in_room(trial), rays, {side, side, 3}, trace_in_patches);
}

void run_incoherent_rays(Trial& trial) {
    const Mesh mesh = knot_in_room(trial);
    const std::vector<Ray> rays = scattered_rays(mesh, trial.scaled(1 << 22));
    compare_queries(trial, mesh, rays, {-1, 3}, trace_singly);
}

/// Each side builds as it would for a mesh that moves: Weft in a flow, Embree at low quality.
void run_bvh_build(Trial& trial) {
    const Mesh mesh = knot_in_room(trial);
    const std::vector<Ray> rays = scattered_rays(mesh, 4096);
    const weft::Array vertices = array_of_triples(mesh.vertices);
    const weft::Array triangles = array_of_triples(mesh.triangles);
    weft::ray::Bvh bvh;
    weft::Flow build = weft::record([&] { bvh = {vertices, triangles}; });
    const auto distances = [&] {
        return closest_hit(bvh, array_of(rays, &Ray::origin), array_of(rays, &Ray::direction))
            .distance;
    };

    std::optional<EmbreeScene> scene;
    std::optional<Side<float>> peer;
    if (const Embree* embree = Embree::open()) {
        scene.emplace(*embree, mesh, RTC_BUILD_QUALITY_LOW);
        peer = {{"Embree", [&] { scene->build(); }, [] {}}, [&](std::span<float> values) {
                    std::ranges::transform(rays, values.begin(), [&](const Ray& ray) {
                        return scene->closest_hit(ray).distance;
                    });
                }};
    }
    const std::size_t count = mesh.triangles.size();
    trial.compare({std::to_string(count), 1.0 * count, "Gtriangle/s"}, rays.size(),
                  distance_check(mesh, rays), side_giving_floats([&] { build.run(); }, distances),
                  peer);
}

/// A textured wall under an even light, whose camera pans. It has no peer.
void run_denoiser(Trial& trial) {
    namespace random = weft::random;
    const std::size_t height = trial.scaled(1080, 2);
    const std::size_t width = trial.scaled(1920, 2);
    const weft::Array albedo = (0.2F + 0.7F * random::uniform({height, width, 3}, 1)).eval();
    const weft::ray::NoisyFrame frame{
        .color = (albedo * (0.5F + random::uniform({height, width, 3}, 2))).eval(),
        .albedo = albedo,
        .depth = (10 + random::uniform({height, width}, 3) / 100).eval(),
        .normal = (1 + random::uniform({height, width, 3}, 4) / 100).eval(),
        .motion = weft::full({height, width, 2}, 1.3F).eval()};
    weft::ray::Denoiser denoise(height, width);
    weft::Array clean;
    const std::vector<float> exact = albedo.to_vector<float>();
    const auto check = [&](std::span<const float> actual) {
        check_each(actual, [&](std::size_t i) { return Expected{exact[i], 0.2 * exact[i]}; });
    };
    trial.compare<float>(
        {std::to_string(width) + "x" + std::to_string(height), 1.0 * height * width, "Gpixel/s"},
        exact.size(), check,
        side_giving_floats([&] { clean = denoise(frame); }, [&] { return clean; }), std::nullopt);
}

const Row primary_rays_row("rays-primary", run_primary_rays);
const Row incoherent_rays_row("rays-incoherent", run_incoherent_rays);
const Row bvh_build_row("rays-build", run_bvh_build);
const Row denoiser_row("rays-denoise", run_denoiser);

}  // namespace
}  // namespace bench
