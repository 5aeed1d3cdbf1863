// Standard types cross the library's boundary. A program that lays them out differently may still
// link, and would then read garbage.
#pragma once

#include <version>

#if defined(__GLIBCXX__) && defined(__APPLE__)
#error "weft: on macOS Weft uses libc++, and this file uses libstdc++; build it with clang++"
#elif defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#error "weft: Weft uses the C++11 ABI's std::string; build without -D_GLIBCXX_USE_CXX11_ABI=0"
#elif defined(_LIBCPP_VERSION) && !defined(__APPLE__)
#error "weft: Weft uses libstdc++, and this file uses libc++; build without -stdlib=libc++"
#endif
