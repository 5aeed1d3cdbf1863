# What find_package(weft) reads. It defines weft::weft, weft::weftc and weft_add_kernels.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(weft_FOUND FALSE)
  set(weft_NOT_FOUND_MESSAGE "Weft needs CMake 3.25 or newer, and this is ${CMAKE_VERSION}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/WeftTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/WeftKernels.cmake")
