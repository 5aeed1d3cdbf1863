include(harness/WeftTest.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt compiler/*/CMakeLists.txt
  libs/*/CMakeLists.txt)
if(WEFT_CONFORMANCE_ONLY)
  # The system's GoogleTest may be for another processor or C++ library.
  if(WEFT_GTEST_SOURCE_DIR)
    set(INSTALL_GTEST OFF)
    add_subdirectory(${WEFT_GTEST_SOURCE_DIR} googletest EXCLUDE_FROM_ALL)
    set_target_properties(gtest gmock PROPERTIES
      POSITION_INDEPENDENT_CODE ON COMPILE_WARNING_AS_ERROR OFF COMPILE_OPTIONS -O0)
  endif()
  list(FILTER suites INCLUDE REGEX "/(conformance|harness)/CMakeLists.txt$")
elseif(WEFT_PLAIN_BUILD)
  # These test the compiler and the package, or bring sanitizers of their own.
  list(FILTER suites EXCLUDE REGEX "/(frontend|package|parsers)/CMakeLists.txt$")
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
