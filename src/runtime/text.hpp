#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// An environment variable; empty if it is unset.
std::string environment(const char* name);

/// In ASCII, whatever the locale.
std::string lower_case(std::string_view text);

std::string_view trim(std::string_view text);

/// The parts between separators, trimmed, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Such as `1.5 GiB`.
std::string describe_bytes(std::size_t bytes);

}  // namespace weft::detail
