// A file in Chrome's trace event format, written as the events come.
#pragma once

#include <cstddef>
#include <fstream>
#include <set>
#include <string>
#include <string_view>

#include <weft/device_info.hpp>

namespace weft::detail {

class Trace {
public:
    /// A row of the timeline.
    struct Track {
        enum class Kind : std::uint8_t { thread, stream };

        Kind kind = Kind::thread;
        std::size_t number = 0;

        friend auto operator<=>(const Track&, const Track&) = default;
    };

    /// This and `close` throw `IoError`.
    Trace(std::string path, const std::string& device);
    void close();

    /// Times are in seconds since the trace began.
    void add_span(Track track, std::string_view name, double start, double seconds,
                  std::string_view detail);
    void add_memory(double time, const MemoryUse& use);

private:
    void check();

    std::string path_;
    std::ofstream file_;
    std::set<Track> named_;
};

}  // namespace weft::detail
