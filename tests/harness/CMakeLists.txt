# One shared copy of GoogleTest and GoogleMock keeps the test programs small and quick to link.
add_library(weft_test_main SHARED main.cpp)
weft_internal_target(weft_test_main)
target_link_libraries(weft_test_main
  PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,$<TARGET_FILE:GTest::gmock>,$<TARGET_FILE:GTest::gtest>>"
  PUBLIC Threads::Threads)
target_include_directories(weft_test_main SYSTEM PUBLIC
  $<TARGET_PROPERTY:GTest::gmock,INTERFACE_INCLUDE_DIRECTORIES>)

# The core's objects, linked again with nothing hidden but other projects' code. It has the core's
# soname, so the other libraries take it for the core in a program that has loaded it.
add_library(weft_internals SHARED
  $<TARGET_OBJECTS:weft> $<TARGET_OBJECTS:weft_ir> $<TARGET_OBJECTS:weft_kernels>)
add_dependencies(weft_internals weft)
get_target_property(dependencies weft LINK_LIBRARIES)
list(FILTER dependencies EXCLUDE REGEX ^weft_)
target_link_libraries(weft_internals PRIVATE ${dependencies} INTERFACE fmt::fmt)
get_target_property(options weft LINK_OPTIONS)
string(REPLACE ${weft_BINARY_DIR}/src/exports.map ${CMAKE_CURRENT_SOURCE_DIR}/internals.map
  options "${options}")
target_link_options(weft_internals PRIVATE "${options}")
set_target_properties(weft_internals PROPERTIES
  OUTPUT_NAME weft LIBRARY_OUTPUT_DIRECTORY ${weft_BINARY_DIR}/lib/internals)
get_target_property(version weft SOVERSION)
if(version)
  set_target_properties(weft_internals PROPERTIES SOVERSION ${version})
endif()

add_executable(weft-test-probe probe.cpp)
weft_internal_target(weft-test-probe)
target_link_libraries(weft-test-probe PRIVATE weft::weft)
if(TARGET weft_metal_stand_in)
  add_dependencies(weft-test-probe weft_metal_stand_in)
endif()

weft_add_test(sampling_test UNBUNDLED SOURCES sampling_test.cpp)

file(CONFIGURE OUTPUT ${weft_BINARY_DIR}/CTestCustom.cmake @ONLY CONTENT [[
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_CURRENT_SOURCE_DIR@/list-omissions\" \"@weft_BINARY_DIR@\"")
]])

if(WEFT_SANITIZE)
  weft_add_test(sanitizer_test SOURCES sanitizer_test.cpp)
  target_compile_definitions(sanitizer_test PRIVATE WEFT_SANITIZE="${WEFT_SANITIZE}")
endif()

if(WEFT_WITH_VULKAN AND NOT APPLE)
  find_package(Vulkan REQUIRED)
  weft_add_test(validation_test SOURCES validation_test.cpp LIBRARIES Vulkan::Vulkan UNBUNDLED)
  # It runs none of Weft, and unloads the drivers, whose leaks then have no name to suppress.
  set_tests_properties(validation_test PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
else()
  weft_skip_test(validation_test "it needs Vulkan, on Linux")
endif()
