add_library(runtime_test_kernels STATIC kernels.cpp)
weft_internal_target(runtime_test_kernels)
target_include_directories(runtime_test_kernels PRIVATE ${weft_SOURCE_DIR}/tests)
weft_add_kernels(runtime_test_kernels)
weft_leave_unsanitized(kernels.cpp)

weft_add_test(runtime_test INTERNALS PER_API
  SOURCES
    diagnostics/fault_test.cpp
    flow/flow_test.cpp
    flow/flow_variables_test.cpp
    launch/launch_test.cpp
    memory/memory_test.cpp
    device/process_test.cpp
    diagnostics/profile_test.cpp
    raw/program_test.cpp
    schedule/random_graph_test.cpp
    execution/retry_test.cpp
    memory/sharing_test.cpp
    execution/stream_test.cpp
    tuning/tuning_test.cpp
    execution/vec_test.cpp
  LIBRARIES runtime_test_kernels fmt::fmt nlohmann_json::nlohmann_json)

weft_add_test(pinned_test PER_API KERNELS SOURCES memory/pinned_test.cpp)

find_program(WEFT_NVCC nvcc PATHS /usr/local/cuda/bin)
if(WEFT_NVCC)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/sample.fatbin)
  add_custom_command(OUTPUT ${fatbin}
    COMMAND ${WEFT_NVCC} -fatbin -arch=sm_80 -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/raw/sample.cu
    DEPENDS raw/sample.cu
    VERBATIM)
  weft_embed(runtime_test sample_fatbin ${fatbin})
  set_source_files_properties(raw/program_test.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_HAS_FATBIN)
endif()

# A program of its own, since it replaces operator new and the driver's functions.
weft_add_test(intercepted_test INTERNALS PER_API
  SOURCES intercepted/cost_test.cpp intercepted/failure_test.cpp intercepted/interception.cpp
    intercepted/pacing_test.cpp
  LIBRARIES runtime_test_kernels fmt::fmt)
foreach(api CUDA OPENCL VULKAN)
  if(WEFT_WITH_${api})
    target_compile_definitions(intercepted_test PRIVATE WEFT_WITH_${api})
  endif()
endforeach()
target_include_directories(intercepted_test SYSTEM PRIVATE
  ${WEFT_OPENCL_INCLUDE_DIR} ${WEFT_VULKAN_INCLUDE_DIR})

weft_add_test(runtime_unit_test INTERNALS UNBUNDLED
  SOURCES schedule/byte_set_test.cpp cache/cache_test.cpp device/device_list_test.cpp tuning/tiling_test.cpp
  LIBRARIES fmt::fmt)

# They wait on devices, so optimising them would only lengthen the build.
target_compile_options(runtime_test PRIVATE -O0)
target_compile_options(intercepted_test PRIVATE -O0)
target_compile_options(runtime_unit_test PRIVATE -O0)
