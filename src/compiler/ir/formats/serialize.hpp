// The form in which kernels are embedded in programs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/ir/kernel.hpp"

namespace weft::detail::ir {

/// The bytes that start every serialised module.
inline constexpr std::string_view module_magic = "\x7fWeftIR\n";

/// Raised whenever the encoding or the meaning of an instruction changes.
inline constexpr std::uint32_t format_version = 7;

std::string serialize(const Module& module);

/// Reads and verifies the module at the start of `bytes`. Throws `CompileError` if it is damaged
/// or has another version.
Module deserialize(std::string_view bytes);

}  // namespace weft::detail::ir
