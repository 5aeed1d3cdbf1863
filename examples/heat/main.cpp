// Heat spreads through a plate whose rows are shared among MPI's ranks, each on a device of its
// own. However many there are, the field is the same to the last bit.
//
//   mpirun -n 4 heat [field.npy]
#include <cstdio>
#include <span>
#include <utility>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

constexpr std::size_t width = 256;
constexpr std::size_t height = 203;
constexpr int steps = 300;

constexpr float ambient = 20;
constexpr float hot = 500;

/// The rows that one rank owns.
struct Band {
    Band(int rank, int ranks)
        : first(height * rank / ranks), rows(height * (rank + 1) / ranks - first) {}

    std::size_t first;
    std::size_t rows;
};

void heat_a_disc(const weft::Thread& thread, std::size_t first_row, float& cell) {
    const int x = static_cast<int>(thread.x()) - 100;
    const int y = static_cast<int>(thread.y() + first_row) - 90;
    cell = x * x + y * y < 45 * 45 ? hot : ambient;
}

/// `field` has a row of halo above the band and another below. Beyond the plate it is ambient.
void diffuse(const weft::Thread& thread, std::span<const float> field, float& next) {
    const std::size_t here = thread.index() + width;
    const float west = thread.x() > 0 ? field[here - 1] : ambient;
    const float east = thread.x() + 1 < width ? field[here + 1] : ambient;
    const float around = west + east + field[here - width] + field[here + width];
    next = field[here] + (around - 4 * field[here]) / 8;
}

weft::Vec<float> simulate(const weft::mpi::Communicator& world) {
    const Band band(world.rank(), world.size());
    const weft::Space space(width, band.rows);
    const auto own = [&](weft::Vec<float>& field) { return field.slice(width, space.size()); };

    weft::Vec<float> field(space.size() + 2 * width, ambient);
    weft::Vec<float> next = field;
    weft::launch<heat_a_disc>(space, band.first, own(field));
    for (int step = 0; step < steps; ++step) {
        world.exchange_halos(field, width);
        weft::launch<diffuse>(space, field, own(next));
        std::swap(field, next);
    }
    return own(field).to(field.device());
}

void save_plate(const weft::mpi::Communicator& world, const weft::Vec<float>& own,
                const char* path) {
    if (world.rank() != 0) {
        world.send(own, 0);
        return;
    }
    weft::Vec<float> plate(width * height);
    plate.slice(0, own.size()).copy_from(own);
    for (int rank = 1; rank < world.size(); ++rank) {
        const Band band(rank, world.size());
        world.receive(plate.slice(band.first * width, band.rows * width), rank);
    }
    weft::save(path, weft::Array::view(plate, {height, width}));
}

}  // namespace

int main(int argc, char** argv) try {
    const weft::mpi::Session session;
    const weft::mpi::Communicator world;
    const weft::Device device = world.device();
    weft::Device::set_current(device);

    const weft::Vec<float> own = simulate(world);
    const float peak = weft::max(weft::Array::view(own)).item<float>();
    const float hottest = world.all_reduce(peak, weft::mpi::Reduction::max);
    save_plate(world, own, argc > 1 ? argv[1] : "heat.npy");
    if (world.rank() == 0) {
        std::printf("%d ranks, the first on %s, %s\n", world.size(), to_string(device).c_str(),
                    world.is_direct(device) ? "direct" : "staged");
        std::printf("after %d steps the hottest cell is at %.4f degrees\n", steps, hottest);
    }
} catch (const weft::Error& error) {
    std::fprintf(stderr, "heat: %s\n", error.what());
    return 1;
}
