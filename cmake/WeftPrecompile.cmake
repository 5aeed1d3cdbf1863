# Precompiled headers for Weft's own targets. They hold only other projects' headers, so no edit
# here outdates them.

# A launcher is usually ccache, which can't cache what uses them.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# weft_add_precompiled_headers(<name> [<header>...])
#
# Defines a target that precompiles the common standard headers and the given ones.
function(weft_add_precompiled_headers name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${source})
  weft_internal_target(${name})
  target_precompile_headers(${name} PRIVATE
    <algorithm> <array> <atomic> <chrono> <cmath> <deque> <functional> <map> <memory> <mutex>
    <optional> <set> <span> <string> <unordered_map> <variant> <vector> ${ARGN})
endfunction()

# weft_use_precompiled_headers(<name> <target>...)
#
# A target whose flags rule the headers out gets a warning, and reads them as text.
function(weft_use_precompiled_headers name)
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
  endif()
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM ${name})
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
  endforeach()
endfunction()
