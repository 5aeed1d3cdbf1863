#include "torch.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <utility>

#include <weft/device.hpp>

#include "cuda/peers.hpp"
#include "embedded/torch_peer.hpp"

namespace bench {
namespace {

/// The process ends when this program closes its socket.
class Python {
public:
    explicit Python(const char* library) {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
            throw std::runtime_error("can't make a socket for Python");
        }
        socket_ = ends[0];
        std::array<std::string, 4> words{
            "python3", "-c", std::string(weft::detail::embedded::torch_peer()), library};
        std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data()};
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawnp(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        present_ = try_request("hello", {}, {});
    }

    bool present() const { return present_; }

    void request(const std::string& line, std::span<const float> in = {},
                 std::span<float> out = {}) const {
        if (!try_request(line, in, out)) {
            throw std::runtime_error("Python ended on: " + line);
        }
    }

private:
    template <class Byte, class Transfer>
    bool transfer_all(std::span<Byte> bytes, Transfer transfer) const {
        while (!bytes.empty()) {
            const ssize_t done = transfer(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
            if (done <= 0) {
                return false;
            }
            bytes = bytes.subspan(done);
        }
        return true;
    }

    bool try_request(std::string line, std::span<const float> in, std::span<float> out) const {
        line += '\n';
        char answer = 0;
        return transfer_all(std::span<char>(line), send) && transfer_all(std::as_bytes(in), send) &&
               transfer_all(std::as_writable_bytes(out), recv) &&
               transfer_all(std::span(&answer, 1), recv);
    }

    int socket_;
    bool present_;
};

/// `work` is the request that defines it.
std::optional<Side<float>> python_side(const Python& python, const char* name,
                                       const std::string& work,
                                       const std::vector<TorchInput>& inputs) {
    if (!python.present()) {
        return std::nullopt;
    }
    for (const TorchInput& input : inputs) {
        std::string line = "input " + input.name + " " + input.dtype;
        for (const std::size_t extent : input.shape) {
            line.append(" ").append(std::to_string(extent));
        }
        python.request(line, input.values);
    }
    python.request(work);
    // A batch is one request, so that the peer doesn't pay for a message at each run.
    const auto started = std::make_shared<int>();
    const auto wait = [&python, started] {
        python.request("run " + std::to_string(std::exchange(*started, 0)));
    };
    const auto read = [&python, wait](std::span<float> values) {
        wait();
        python.request("read", {}, values);
    };
    return Side<float>{{name, [started] { ++*started; }, wait}, read};
}

bool on_cpu() { return weft::Device::current().api() == weft::Api::cpu; }

std::optional<Side<float>> gpu_side(const char* name, const std::string& work,
                                    const std::vector<TorchInput>& inputs) {
    if (on_cpu() || !cuda::gpu().present) {
        return std::nullopt;
    }
    static const Python python("torch");
    return python_side(python, name, work, inputs);
}

}  // namespace

std::optional<Side<float>> torch_side(const std::string& expression,
                                      const std::vector<TorchInput>& inputs) {
    return gpu_side("PyTorch", "work " + expression, inputs);
}

std::optional<Side<float>> compiled_torch_side(const std::string& expression,
                                               const std::vector<TorchInput>& inputs) {
    return gpu_side("torch.compile", "compile " + expression, inputs);
}

std::optional<Side<float>> cupy_side(const std::string& expression,
                                     const std::vector<TorchInput>& inputs) {
    if (on_cpu() || !cuda::gpu().present) {
        return std::nullopt;
    }
    static const Python python("cupy");
    return python_side(python, "CuPy", "work " + expression, inputs);
}

std::optional<Side<float>> graphed_torch_side(const std::string& expression,
                                              const std::vector<TorchInput>& inputs) {
    return gpu_side("PyTorch graph", "graph " + expression, inputs);
}

std::optional<Side<float>> numpy_side(const std::string& expression,
                                      const std::vector<TorchInput>& inputs) {
    static const Python python("numpy");
    return python_side(python, "NumPy", "work " + expression, inputs);
}

}  // namespace bench
