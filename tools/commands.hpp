// The subcommands of `weft`. Each prints to standard output, and throws `Error` if it fails.
#pragma once

#include <string>

namespace weft::cli {

void print_device_table();
void print_device_json();

/// Lists the kernels in the file `program` whose names contain `filter`, or with a `target`,
/// prints them in that language.
void inspect(const std::string& program, const std::string& target, const std::string& filter);

}  // namespace weft::cli
