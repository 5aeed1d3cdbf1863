# One shared library, so that a program and its plug-ins share one set of devices.
add_library(weft SHARED)
add_library(weft::weft ALIAS weft)
weft_internal_target(weft)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${weft_SOURCE_DIR}/include>)

add_subdirectory(ir)
if(WEFT_PLAIN_BUILD)
  include(../cmake/WeftPlainBuild.cmake)
else()
  add_subdirectory(frontend)
  add_executable(weft::weftc ALIAS weftc)
endif()
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(backends)
add_subdirectory(algorithms)
add_subdirectory(array)
add_subdirectory(primitives)

weft_add_precompiled_headers(weft_headers <fmt/core.h>)
target_link_libraries(weft_headers PRIVATE fmt::fmt)
weft_use_precompiled_headers(weft_headers
  weft_backends weft_codegen weft_ir weft_jit weft_matmul weft_runtime)
