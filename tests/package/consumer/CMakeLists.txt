# A user's project that reaches its kernels' flags in every way that CMake offers.
cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

string(APPEND CMAKE_CXX_FLAGS " -Wall -Wextra -Werror -DFROM_CXX_FLAGS=2 -fmath-errno")

add_subdirectory(libraries)
add_subdirectory(app)

# This comes after the target's own folder has ended.
target_sources(app PRIVATE late.cpp)
set_source_files_properties(late.cpp TARGET_DIRECTORY app PROPERTIES
  COMPILE_OPTIONS -ffast-math
  SKIP_PRECOMPILE_HEADERS ON)
