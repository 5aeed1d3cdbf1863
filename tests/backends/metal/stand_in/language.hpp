// Compiles Metal Shading Language with clang, into a library for the host.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "invocation.hpp"

namespace stand_in {

inline constexpr unsigned max_bindings = 31;
inline constexpr unsigned max_tile_memory = 32 << 10;
inline constexpr unsigned max_tile_threads = 1024;

struct BindingFacts {
    bool is_tile_memory = false;
    bool is_read_only = false;
    unsigned index = 0;
    TypeFacts type{};
};

struct CompiledKernel {
    void (*run)(const Invocation&) = nullptr;
    std::vector<BindingFacts> bindings;
    unsigned max_threads = max_tile_threads;
    std::size_t static_tile_memory = 0;
    /// Whether its threads wait for one another, and so each need a stack.
    bool synchronizes = false;
    /// Keeps the code loaded.
    std::shared_ptr<void> library;
};

/// Throws `LanguageError`.
std::map<std::string, CompiledKernel> compile(const std::string& source, bool is_fast);

}  // namespace stand_in
