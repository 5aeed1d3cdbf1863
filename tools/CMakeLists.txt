add_library(weft_inspection STATIC kernels.cpp)
weft_internal_target(weft_inspection)
target_include_directories(weft_inspection PUBLIC .)
target_link_libraries(weft_inspection PUBLIC fmt::fmt)

add_library(weft_trials OBJECT doctor/conformance.cpp doctor/speed.cpp)
weft_internal_target(weft_trials)
weft_add_kernels(weft_trials)
target_include_directories(weft_trials PRIVATE .)
target_link_libraries(weft_trials PRIVATE fmt::fmt)
# Its results must equal the host's. The host's code in it is not worth optimising.
target_compile_options(weft_trials PRIVATE -ffp-contract=off -O1)

add_executable(weft_cli devices.cpp doctor/doctor.cpp inspect.cpp main.cpp)
weft_internal_target(weft_cli)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_compile_definitions(weft_cli PRIVATE
  WEFT_VERSION="${weft_VERSION}" $<$<BOOL:${WEFT_WITH_VULKAN}>:WEFT_WITH_VULKAN>)
# CLI11 takes several times longer to compile when optimised, and parses one line.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(weft_cli PRIVATE weft_inspection weft_trials weft_static CLI11::CLI11)
