// A gas of Lennard-Jones atoms in a periodic box is cooled, and condenses into droplets. Cell lists
// find each atom's neighbours, and the velocity Verlet method moves it.
//
//   molecular_dynamics [picture.png [steps]]
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include <glm/glm.hpp>

#include <weft/weft.hpp>

namespace {

using glm::ivec3;
using glm::vec3;

// An atom's diameter, its mass and the depth of its potential are all 1.
constexpr float cutoff = 2.5F;
constexpr float time_step = 0.005F;
constexpr float temperature = 0.6F;
/// A cell is as wide as the cutoff, so an atom feels only those in the 27 cells around it.
constexpr ivec3 cells{40, 20, 4};
constexpr vec3 box = vec3(cells) * cutoff;
/// The atoms start on this lattice.
constexpr ivec3 lattice{60, 30, 6};
constexpr int atoms = lattice.x * lattice.y * lattice.z;

ivec3 cell_of(vec3 position) { return glm::min(ivec3(position / cutoff), cells - 1); }
int number_of(ivec3 cell) { return (cell.z * cells.y + cell.y) * cells.x + cell.x; }

struct Energy {
    Energy operator+(const Energy& other) const {
        return {kinetic + other.kinetic, potential + other.potential};
    }

    double kinetic = 0;
    double potential = 0;
};

class Gas {
public:
    Gas() {
        const weft::Array normal = weft::random::normal({atoms, 3}, /*seed=*/1);
        const auto place = [&](const weft::Thread& thread, weft::View<const float, 2> random) {
            const auto a = static_cast<int>(thread.x());
            const ivec3 site(a % lattice.x, a / lattice.x % lattice.y, a / lattice.x / lattice.y);
            position_[a] = (vec3(site) + 0.5F) * box / vec3(lattice);
            velocity_[a] = vec3(random(a, 0), random(a, 1), random(a, 2));
        };
        weft::launch(atoms, place, normal);
        find_forces();
    }

    void step() {
        weft::parallel_for(atoms, [&](int a) {
            velocity_[a] += time_step / 2 * force_[a];
            position_[a] = glm::mod(position_[a] + time_step * velocity_[a], box);
        });
        find_forces();
        weft::parallel_for(atoms, [&](int a) { velocity_[a] += time_step / 2 * force_[a]; });
    }

    /// Of an average atom.
    Energy energy() const {
        return weft::parallel_reduce(atoms, Energy{}, std::plus<>{}, [&](int a) {
            const double speed_squared = glm::dot(velocity_[a], velocity_[a]);
            return Energy{speed_squared / 2 / atoms, double{potential_[a]} / atoms};
        });
    }

    /// Scales the velocities to the temperature.
    void cool() {
        const auto scale = static_cast<float>(std::sqrt(1.5 * temperature / energy().kinetic));
        weft::parallel_for(atoms, [&](int a) { velocity_[a] *= scale; });
    }

    /// The box from above. Free atoms are blue, and tightly bound ones orange.
    weft::Array picture() const {
        const weft::Field<std::uint8_t, 3> pixels({400, 800, 3});
        weft::parallel_for(weft::Range<2>({400, 800}), [&](int j, int i) {
            vec3 colour(0.05F);
            // From the bottom up, so that the nearest atom is painted last.
            for (int layer = 0; layer < 40; ++layer) {
                const vec3 point = vec3(i, j, 2 * layer) / 8.0F;
                for_each_near(point, [&](int a, vec3 offset) {
                    if (glm::dot(offset, offset) < 0.25F) {
                        const float binding = std::clamp(-potential_[a] / 5, 0.0F, 1.0F);
                        const vec3 hue = glm::mix(vec3(0.2, 0.5, 1), vec3(1, 0.6, 0.1), binding);
                        colour = hue * (0.3F + 1.4F * std::abs(offset.z)) * (0.5F + point.z / 20);
                    }
                });
            }
            for (int c = 0; c < 3; ++c) {
                pixels(j, i, c) = static_cast<std::uint8_t>(255 * colour[c]);
            }
        });
        return pixels.array();
    }

private:
    /// Calls `visit(atom, offset)` for the atoms in the cells around `point`. The offset leads from
    /// the atom's nearest periodic image to the point.
    template <class Visit>
    void for_each_near(vec3 point, const Visit& visit) const {
        for (int n = 0; n < 27; ++n) {
            const ivec3 step = ivec3(n % 3, n / 3 % 3, n / 9) - 1;
            const int cell = number_of((cell_of(point) + step + cells) % cells);
            for (int k = starts_[cell]; k < starts_[cell] + counts_[cell]; ++k) {
                const vec3 offset = point - position_[members_[k]];
                visit(members_[k], offset - box * glm::round(offset / box));
            }
        }
    }

    /// A counting sort: each cell counts its atoms, and a scan says where its list starts.
    void list_cells() {
        counts_.fill(0);
        weft::parallel_for(atoms, [&](int a) {
            rank_in_cell_[a] = weft::atomic_add(counts_[number_of(cell_of(position_[a]))], 1);
        });
        weft::exclusive_scan(counts_, starts_, 0);
        weft::parallel_for(atoms, [&](int a) {
            members_[starts_[number_of(cell_of(position_[a]))] + rank_in_cell_[a]] = a;
        });
    }

    void find_forces() {
        list_cells();
        weft::parallel_for(atoms, [&](int a) {
            // The potential is shifted to reach 0 at the cutoff. Each atom of a pair takes half.
            const float at_cutoff = std::pow(cutoff, -12.0F) - std::pow(cutoff, -6.0F);
            force_[a] = vec3(0);
            potential_[a] = 0;
            for_each_near(position_[a], [&](int other, vec3 offset) {
                const float r2 = glm::dot(offset, offset);
                if (other != a && r2 < cutoff * cutoff) {
                    const float attraction = 1 / (r2 * r2 * r2);
                    force_[a] += 24 * attraction * (2 * attraction - 1) / r2 * offset;
                    potential_[a] += 2 * (attraction * (attraction - 1) - at_cutoff);
                }
            });
        });
    }

    weft::Vec<vec3> position_ = weft::Vec<vec3>(atoms);
    weft::Vec<vec3> velocity_ = position_;
    weft::Vec<vec3> force_ = position_;
    weft::Vec<float> potential_ = weft::Vec<float>(atoms);
    /// Cell `c` has `counts_[c]` atoms, which `members_` lists from `starts_[c]` on.
    weft::Vec<int> counts_ = weft::Vec<int>(number_of(cells - 1) + 1);
    weft::Vec<int> starts_ = counts_;
    weft::Vec<int> members_ = weft::Vec<int>(atoms);
    weft::Vec<int> rank_in_cell_ = members_;
};

}  // namespace

int main(int argc, char** argv) try {
    const char* const path = argc > 1 ? argv[1] : "droplets.png";
    const long steps = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 8000;
    Gas gas;
    for (long step = 0; step < steps; ++step) {
        gas.step();
        if (step % 50 == 0) {
            gas.cool();
        }
    }
    // Left alone, it must keep its energy.
    const Energy before = gas.energy();
    for (int step = 0; step < 100; ++step) {
        gas.step();
    }
    const Energy after = gas.energy();
    std::printf("after %ld steps an atom's energy is %.4f, and 100 steps later %.4f\n", steps,
                before.kinetic + before.potential, after.kinetic + after.potential);
    weft::image::save(path, gas.picture());
} catch (const weft::Error& error) {
    std::fprintf(stderr, "molecular_dynamics: %s\n", error.what());
    return 1;
}
