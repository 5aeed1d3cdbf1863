#include "host/peers.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

#include <weft/vec.hpp>

#include "embedded/openmp_loops.hpp"
#include "peer_library.hpp"

namespace bench::host {
namespace {

using weft::Vec;

class TemporaryFolder {
public:
    TemporaryFolder() {
        if (mkdtemp(path_.data()) == nullptr) {
            throw std::system_error(errno, std::generic_category(), path_);
        }
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string file(const char* name) const { return path_ + '/' + name; }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "weft-bench-XXXXXX";
};

std::optional<PeerLibrary> compile_loops(bool is_fast) {
    const TemporaryFolder folder;
    const std::string source = folder.file("loops.cpp");
    const std::string library = folder.file("loops.so");
    std::ofstream(source) << weft::detail::embedded::openmp_loops();
    // The two flags about maths are those that the cpu device's own code is built with.
    std::vector<const char*> words{
        "c++",     "-O3",   "-march=native", "-fopenmp", "-fno-math-errno", "-fno-trapping-math",
        "-shared", "-fPIC", source.c_str(),  "-o",       library.c_str()};
    if (is_fast) {
        // The start files would make the whole process flush denormals.
        words.insert(words.end(), {"-ffast-math", "-nostartfiles"});
    }
    words.push_back(nullptr);
    pid_t compiler = 0;
    int status = posix_spawnp(&compiler, words[0], nullptr, nullptr,
                              const_cast<char**>(words.data()), environ);
    if (status == ENOENT) {
        return std::nullopt;
    }
    if (status != 0 || waitpid(compiler, &status, 0) != compiler || status != 0) {
        throw std::runtime_error("c++ could not build the OpenMP loops");
    }
    return PeerLibrary{library.c_str()};
}

template <bool IsFast>
const std::optional<PeerLibrary>& loops() {
    static const std::optional<PeerLibrary> library = compile_loops(IsFast);
    return library;
}

/// Inputs are copied into the cpu device's memory, so that both sides have the same kind of pages.
template <class T>
Vec<T> keep(std::span<const T> values) {
    return Vec<T>(values);
}

auto keep(auto number) { return number; }

template <class T>
const T* pass(const Vec<T>& values) {
    return static_cast<const T*>(values.native().pointer);
}

auto pass(auto number) { return number; }

/// The side that calls `name(output.size(), output, arguments...)`, built with `-ffast-math` if
/// `IsFast`.
template <bool IsFast = false, class T, class... Arguments>
std::optional<Side<T>> loop_side(const char* name, Vec<T> initial, Arguments... arguments) {
    if (!loops<IsFast>()) {
        return std::nullopt;
    }
    auto* const loop =
        loops<IsFast>()
            ->template require<void(std::size_t, T*, decltype(pass(keep(arguments)))...)>(name);
    const auto output = std::make_shared<Vec<T>>(std::move(initial));
    const auto inputs =
        std::make_shared<std::tuple<decltype(keep(arguments))...>>(keep(arguments)...);
    const auto call = std::apply(
        [&](const auto&... kept) {
            return std::bind_front(loop, output->size(), static_cast<T*>(output->native().pointer),
                                   pass(kept)...);
        },
        *inputs);
    return Side<T>{{"OpenMP", [inputs, call] { call(); }, [] {}, std::chrono::milliseconds(20)},
                   [output](std::span<T> values) { output->copy_to(values); }};
}

}  // namespace

std::optional<Side<float>> saxpy(float a, Floats x, Floats y) {
    return loop_side("saxpy", keep(y), x, a);
}

std::optional<Side<std::uint8_t>> brighten(Bytes pixels, int gain) {
    return loop_side("brighten", Vec<std::uint8_t>(pixels.size()), pixels, gain);
}

std::optional<Side<float>> black_scholes(Floats spot, Floats strike, Floats years, float rate,
                                         float volatility) {
    return loop_side("black_scholes", Vec<float>(spot.size(), NAN), spot, strike, years, rate,
                     volatility);
}

std::optional<Side<float>> stencil(Floats field, std::size_t extent) {
    return loop_side("stencil", Vec<float>(field.size(), NAN), field, extent);
}

std::optional<Side<std::array<float, 3>>> nbody(Floats bodies, float softening) {
    return loop_side("nbody", Vec<std::array<float, 3>>(bodies.size() / 4), bodies, softening);
}

std::optional<Side<float>> csr_product(std::span<const int> starts, std::span<const int> columns,
                                       Floats values, Floats x) {
    return loop_side("csr_product", Vec<float>(x.size(), NAN), starts, columns, values, x);
}

std::optional<Side<float>> docking(Floats atoms, Floats x, Floats y, Floats z) {
    return loop_side("docking", Vec<float>(x.size(), NAN), atoms, atoms.size() / 4, x, y, z);
}

std::optional<Side<float>> interior_stencil(Floats field, std::size_t extent) {
    return loop_side("interior_stencil", Vec<float>(field.size()), field, extent);
}

std::optional<Side<double>> jacobi(std::span<const double> field, std::size_t extent) {
    return loop_side<true>("jacobi", Vec<double>(field.size()), field, extent);
}

std::optional<Side<double>> dot(std::span<const double> a, std::span<const double> b) {
    return loop_side<true>("dot", Vec<double>(1), a, b, a.size());
}

std::optional<weft::Device> opencl_on_processor() {
    for (const weft::Device device : weft::Device::all()) {
        if (device.api() == weft::Api::opencl && device.info().software) {
            return device;
        }
    }
    return std::nullopt;
}

}  // namespace bench::host
