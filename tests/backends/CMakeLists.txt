find_package(fmt REQUIRED)

weft_add_test(cpu_backend_test KERNELS SOURCES cpu_test.cpp)
weft_add_test(tile_runner_test SOURCES tile_runner_test.cpp LIBRARIES weft::weft)

if(WEFT_WITH_CUDA)
  weft_add_test(cuda_backend_test SOURCES cuda_test.cpp LIBRARIES weft::weft fmt::fmt)
  find_path(WEFT_CUDA_INCLUDE_DIR cuda.h PATHS /usr/local/cuda/include)
  if(WEFT_CUDA_INCLUDE_DIR)
    target_include_directories(cuda_backend_test SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIR})
  endif()
endif()
