cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES C CXX)

option(WEFT_WITH_CUDA "Build the CUDA back end" ON)
option(WEFT_WITH_OPENCL "Build the OpenCL back end" ON)
option(WEFT_WITH_VULKAN "Build the Vulkan back end" ON)

include(cmake/WeftInternal.cmake)

add_subdirectory(src)
