find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(runtime_test_kernels STATIC kernels.cpp)
weft_internal_target(runtime_test_kernels)
target_include_directories(runtime_test_kernels PRIVATE ${weft_SOURCE_DIR}/tests)
target_link_libraries(runtime_test_kernels PUBLIC weft::weft)
weft_add_kernels(runtime_test_kernels)

weft_add_test(runtime_test PER_API
  SOURCES
    failure_test.cpp
    fault_test.cpp
    flow_test.cpp
    launch_test.cpp
    memory_test.cpp
    process_test.cpp
    profile_test.cpp
    program_test.cpp
    random_graph_test.cpp
    soak_test.cpp
    stream_test.cpp
    vec_test.cpp
  LIBRARIES runtime_test_kernels fmt::fmt nlohmann_json::nlohmann_json)

weft_add_test(runtime_unit_test
  SOURCES cache_test.cpp device_list_test.cpp
  LIBRARIES weft::weft fmt::fmt)

# They wait on devices, so optimising them would only lengthen the build.
target_compile_options(runtime_test PRIVATE -O0)
target_compile_options(runtime_unit_test PRIVATE -O0)
