cmake_minimum_required(VERSION 3.25)
project(parent CXX)

set(flags_before "${CMAKE_CXX_FLAGS} ${CMAKE_BUILD_TYPE}")

include(FetchContent)
FetchContent_Declare(weft SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
FetchContent_MakeAvailable(weft)

if(NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS} ${CMAKE_BUILD_TYPE}")
  message(FATAL_ERROR "Weft changed its parent's flags")
endif()
foreach(target weft_test_main raymarch weft-bench weft_window weft_mpi)
  if(TARGET ${target})
    message(FATAL_ERROR "As a subproject, Weft should not define ${target}")
  endif()
endforeach()

add_executable(app ${weft_SOURCE_DIR}/examples/saxpy/main.cpp)
target_link_libraries(app PRIVATE weft::weft)
weft_add_kernels(app)

add_executable(bystander ${weft_SOURCE_DIR}/examples/saxpy/main.cpp)
