find_package(weft REQUIRED)

add_executable(app)
weft_add_kernels(app)

add_custom_command(OUTPUT generated.hpp
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/generated.hpp.in generated.hpp
  VERBATIM)
target_sources(app PRIVATE main.cpp ${CMAKE_CURRENT_BINARY_DIR}/generated.hpp)

target_link_libraries(app PRIVATE weft::weft from_static from_shared from_unmarked)
target_include_directories(app PRIVATE ../include ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(app PRIVATE [[TEXT="a 'b'\;$c"]])
target_compile_options(app PRIVATE "SHELL:-D FROM_SHELL=3")
target_precompile_headers(app PRIVATE <weft/weft.hpp> <string_view>)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS FROM_SOURCE=4
  COMPILE_OPTIONS -ffp-contract=off)
set_target_properties(app PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
add_definitions(-DFROM_FOLDER=5)

add_executable(arrays EXCLUDE_FROM_ALL arrays.cpp)
target_link_libraries(arrays PRIVATE weft::weft)
