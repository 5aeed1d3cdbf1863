add_executable(weft_cli devices.cpp inspect.cpp main.cpp)
weft_internal_target(weft_cli)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_compile_definitions(weft_cli PRIVATE
  WEFT_VERSION="${weft_VERSION}" $<$<BOOL:${WEFT_WITH_VULKAN}>:WEFT_WITH_VULKAN>)
# CLI11 takes several times longer to compile when optimised, and parses one line.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(weft_cli PRIVATE weft::weft CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
