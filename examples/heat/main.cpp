// Heat spreads through a plate that is shared among MPI's ranks, each on a device of its own.
// However many there are, the field is the same to the last bit.
//
//   mpirun -n 4 heat [field.npy]
#include <cstdio>
#include <utility>

#include <weft/mpi.hpp>
#include <weft/weft.hpp>

namespace {

using Plate = weft::Field<float, 2>;

constexpr int height = 203;
constexpr int width = 256;
constexpr int steps = 300;

constexpr float ambient = 20;
constexpr float hot = 500;

/// Returns this rank's block, with a halo of one cell. Beyond the plate the halo stays ambient.
Plate simulate(const weft::mpi::Grid<2>& grid) {
    Plate now = grid.field(1, ambient);
    Plate next = grid.field(1, ambient);
    const weft::Range<2> block = grid.block();
    weft::parallel_for(block, [&](int y, int x) {
        if ((x - 100) * (x - 100) + (y - 90) * (y - 90) < 45 * 45) {
            now(y - block.begin(0) + 1, x - block.begin(1) + 1) = hot;
        }
    });

    for (int step = 0; step < steps; ++step) {
        grid.exchange_halos(now, 1);
        weft::parallel_for(grid.owned(1), [&](int j, int i) {
            const float around = now(j, i - 1) + now(j, i + 1) + now(j - 1, i) + now(j + 1, i);
            next(j, i) = now(j, i) + (around - 4 * now(j, i)) / 8;
        });
        std::swap(now, next);
    }
    return now;
}

}  // namespace

int main(int argc, char** argv) try {
    const weft::mpi::Session session;
    const weft::mpi::Communicator world;
    const weft::Device device = world.device();
    weft::Device::set_current(device);

    const weft::mpi::Grid<2> grid(world, {height, width});
    const Plate plate = grid.gather(simulate(grid), 1);
    if (world.rank() == 0) {
        weft::save(argc > 1 ? argv[1] : "heat.npy", plate.array());
        std::printf("%d ranks, the first on %s, %s\n", world.size(), to_string(device).c_str(),
                    world.is_direct(device) ? "direct" : "staged");
        std::printf("after %d steps the hottest cell is at %.4f degrees\n", steps,
                    weft::max(plate.array()).item<float>());
    }
} catch (const weft::Error& error) {
    std::fprintf(stderr, "heat: %s\n", error.what());
    return 1;
}
