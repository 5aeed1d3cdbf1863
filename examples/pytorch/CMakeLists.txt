# A Python extension with a kernel of its own. Against an installed Weft:
#
#   pip install nanobind
#   cmake -S examples/pytorch -B build-collatz -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build-collatz
cmake_minimum_required(VERSION 3.25)
project(collatz CXX)

if(NOT TARGET weft::weft)
  find_package(weft REQUIRED)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# By default nanobind optimises for size, which would leave the cpu device's loops scalar.
nanobind_add_module(collatz NOMINSIZE NB_SUPPRESS_WARNINGS collatz.cpp)
target_link_libraries(collatz PRIVATE weft::weft)
weft_add_kernels(collatz)
