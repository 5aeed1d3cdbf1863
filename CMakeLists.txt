cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Runs plain C++ functions on CUDA, OpenCL, Vulkan and the CPU")

option(WEFT_WITH_CUDA "Build the CUDA back end" ON)
option(WEFT_WITH_OPENCL "Build the OpenCL back end" ON)
option(WEFT_WITH_VULKAN "Build the Vulkan back end" ON)

option(WEFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_BENCHMARKS "Build weft-bench" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_INSTALL "Install Weft with `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WARNINGS_AS_ERRORS "Treat warnings in Weft's own code as errors" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${weft_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${weft_BINARY_DIR}/lib)
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEFT_WARNINGS_AS_ERRORS})

include(cmake/WeftInternal.cmake)
include(cmake/WeftKernels.cmake)

add_subdirectory(src)
add_subdirectory(tools)

add_executable(weft::weftc ALIAS weftc)

if(WEFT_INSTALL)
  include(cmake/WeftInstall.cmake)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(WEFT_BUILD_TESTS)
  weft_describe_bundle()
endif()
