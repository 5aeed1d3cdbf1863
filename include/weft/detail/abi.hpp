// What crosses the boundary between Weft's shared libraries and a program.
#pragma once

// A missing header is the one error that stops a compiler, so hundreds of others don't follow.
#if __cplusplus < 202002L
#include "weft: Weft needs C++20; build with -std=c++20, or set CMAKE_CXX_STANDARD to 20"
#endif

#include <version>

/// Marks what the libraries beside the core export, and the exceptions that cross between them.
/// The core's own exports are listed in its build, in src/Exports.cmake.
#define WEFT_API [[gnu::visibility("default")]]

// A program that lays standard types out differently may still link, and would then read garbage.
#if defined(__GLIBCXX__) && (defined(__APPLE__) || defined(WEFT_LIBCXX))
#error "weft: Weft uses libc++, and this file uses libstdc++; build with clang++ -stdlib=libc++"
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#error "weft: Weft uses the C++11 ABI's std::string; build without -D_GLIBCXX_USE_CXX11_ABI=0"
#elif defined(_LIBCPP_VERSION) && !defined(__APPLE__) && !defined(WEFT_LIBCXX)
#error "weft: Weft uses libstdc++, and this file uses libc++; build without -stdlib=libc++"
#endif
