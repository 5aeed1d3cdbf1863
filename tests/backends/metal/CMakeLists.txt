if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT WEFT_SANITIZE)
  find_program(WEFT_STAND_IN_CLANG NAMES clang++-19 clang++ REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
  add_library(weft_metal_stand_in MODULE ${sources})
  weft_internal_target(weft_metal_stand_in)
  target_link_libraries(weft_metal_stand_in PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
  # A real driver's allocations don't go through the program's operator new, which some tests count.
  target_link_options(weft_metal_stand_in PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  target_compile_options(weft_metal_stand_in PRIVATE -O1 -fvisibility=hidden)
  target_compile_definitions(weft_metal_stand_in PRIVATE WEFT_STAND_IN_CLANG="${WEFT_STAND_IN_CLANG}"
    WEFT_STAND_IN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/stand_in")

  weft_add_test(metal_test INTERNALS KERNELS UNBUNDLED API metal SOURCES metal_test.cpp mistakes_test.cpp)
  target_include_directories(metal_test SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
else()
  weft_skip_test(metal_test "the stand-in needs Linux, and a build without sanitizers")
endif()
