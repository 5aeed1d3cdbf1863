weft_leave_folder_unsanitized()

add_library(weft_bench_harness STATIC data.cpp report.cpp timing.cpp trial.cpp)
weft_internal_target(weft_bench_harness)
target_include_directories(weft_bench_harness PUBLIC . ${weft_SOURCE_DIR}/examples)
target_link_libraries(weft_bench_harness
  PUBLIC weft::weft ${CMAKE_DL_LIBS}
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

# Apart from the rows, so that weftc need not read CLI11.
add_library(weft_bench_main OBJECT main.cpp torch.cpp host/peers.cpp)
weft_internal_target(weft_bench_main)
weft_embed(weft_bench_main torch_peer torch_peer.py)
weft_embed(weft_bench_main openmp_loops host/loops.cpp)
target_link_libraries(weft_bench_main PUBLIC weft_bench_harness PRIVATE CLI11::CLI11 fmt::fmt)

# Neither is timed, and optimising their libraries' templates makes them slow to build.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft-bench
  rows/algorithms.cpp
  rows/arrays.cpp
  rows/attention.cpp
  rows/cpu.cpp
  rows/cpu_kernels.cpp
  rows/elementwise.cpp
  rows/image.cpp
  rows/loops.cpp
  rows/matmul.cpp
  rows/nn.cpp
  rows/simulation.cpp
  rows/ray.cpp
  rows/raymarch.cpp
  rows/runtime.cpp
  rows/solvers.cpp
  rows/tiles.cpp
  rows/waits.cpp)
weft_internal_target(weft-bench)
target_link_libraries(weft-bench PRIVATE weft_bench_main glm::glm)
target_include_directories(weft-bench PRIVATE ${WEFT_EMBREE_INCLUDE_DIR})
weft_add_kernels(weft-bench)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "80;90" CACHE STRING "The GPUs to build weft-bench's peers for")
  endif()
  enable_language(CUDA)
  # CUDA's runtime is linked statically and opens the driver when it is first called.
  add_library(weft_bench_cuda STATIC
    cuda/algorithms.cu
    cuda/cublas.cu
    cuda/elementwise.cu
    cuda/gpu.cu
    cuda/raymarch.cu
    cuda/runtime.cu
    cuda/simulation.cu
    cuda/solvers.cu
    cuda/tiles.cu)
  weft_allow_joining(weft_bench_cuda)
  target_include_directories(weft_bench_cuda PRIVATE . ${weft_SOURCE_DIR}/examples)
  set_source_files_properties(cuda/cublas.cu PROPERTIES INCLUDE_DIRECTORIES ${weft_SOURCE_DIR}/include)
  # CMake 3.25.1 does not know nvcc's flag for C++20. Warning 20012 is about GLM's constructors.
  target_compile_options(weft_bench_cuda PRIVATE -std=c++20 -O3 -diag-suppress=20012)
  target_compile_definitions(weft_bench_cuda PUBLIC WEFT_BENCH_HAS_NVCC)
  target_link_libraries(weft_bench_cuda PRIVATE glm::glm ${CMAKE_DL_LIBS})
  target_link_libraries(weft_bench_main PUBLIC weft_bench_cuda)
else()
  message(STATUS "nvcc was not found, so weft-bench will have no CUDA peers")
endif()

if(WEFT_BUILD_TESTS)
  weft_register_test(bench_rows COMMAND weft-bench --check --scale 0.002 PER_API)
endif()
