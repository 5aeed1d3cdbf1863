add_executable(inspect_sample sample.cpp)
weft_internal_target(inspect_sample)
target_link_libraries(inspect_sample PRIVATE weft::weft)
weft_add_kernels(inspect_sample)

weft_add_test(command_test INTERNALS UNBUNDLED
  SOURCES command_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json)
target_compile_definitions(command_test PRIVATE
  WEFT_HAS_VULKAN=$<BOOL:${WEFT_WITH_VULKAN}>)
target_compile_options(command_test PRIVATE -O0)
add_dependencies(command_test inspect_sample weft_cli)
