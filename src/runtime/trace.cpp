#include "runtime/trace.hpp"

#include <cerrno>
#include <cstring>

#include <nlohmann/json.hpp>

#include "runtime/errors.hpp"

namespace weft::detail {
namespace {

using nlohmann::json;

constexpr double microseconds = 1e6;
constexpr int host_process = 1;
constexpr int device_process = 2;

std::string text_of(const json& event) {
    return event.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string naming(const char* what, int process, std::size_t thread, const std::string& name) {
    return text_of({{"ph", "M"},
                    {"name", what},
                    {"pid", process},
                    {"tid", thread},
                    {"args", {{"name", name}}}});
}

}  // namespace

Trace::Trace(std::string path, const std::string& device) : path_(std::move(path)), file_(path_) {
    check();
    file_ << "{\"traceEvents\":[\n"
          << naming("process_name", host_process, 0, "host") << ",\n"
          << naming("process_name", device_process, 0, device);
}

void Trace::close() {
    file_ << "\n]}\n";
    file_.close();
    check();
}

void Trace::check() {
    if (!file_) {
        fail<IoError>("can't write the capture {}: {}", path_, std::strerror(errno));
    }
}

void Trace::add_span(Track track, std::string_view name, double start, double seconds,
                     std::string_view detail) {
    const bool on_host = track.kind == Track::Kind::thread;
    const int process = on_host ? host_process : device_process;
    if (named_.insert(track).second) {
        file_ << ",\n"
              << naming("thread_name", process, track.number,
                        fmt::format("{} {}", on_host ? "thread" : "stream", track.number));
    }
    file_ << ",\n"
          << text_of({{"ph", "X"},
                      {"name", name},
                      {"pid", process},
                      {"tid", track.number},
                      {"ts", start * microseconds},
                      {"dur", seconds * microseconds},
                      {"args", {{"size", detail}}}});
}

void Trace::add_memory(double time, const MemoryUse& use) {
    file_ << ",\n"
          << text_of({{"ph", "C"},
                      {"name", "memory"},
                      {"pid", device_process},
                      {"ts", time * microseconds},
                      {"args", {{"active", use.active}, {"cache", use.cache}}}});
}

}  // namespace weft::detail
