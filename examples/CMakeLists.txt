weft_leave_folder_unsanitized()

find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

function(weft_add_example name)
  add_executable(${name} ${name}/main.cpp)
  target_link_libraries(${name} PRIVATE weft::weft ${ARGN})
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  weft_add_kernels(${name})
  set_property(GLOBAL APPEND PROPERTY WEFT_BUNDLED_PROGRAMS ${name})
endfunction()

weft_add_example(saxpy)
weft_add_example(raymarch glm::glm PkgConfig::stb)
if(TARGET weft::window)
  target_link_libraries(raymarch PRIVATE weft::window)
  target_compile_definitions(raymarch PRIVATE RAYMARCH_HAS_WINDOW)
endif()

if(NOT WEFT_SANITIZE)
  weft_add_example(pathtrace glm::glm tinyobjloader::tinyobjloader)
endif()

# It is not bundled, since an MPI must be the other machine's own.
if(TARGET weft::mpi AND NOT WEFT_SANITIZE)
  add_executable(heat heat/main.cpp)
  target_link_libraries(heat PRIVATE weft::mpi)
  target_compile_options(heat PRIVATE -Wall -Wextra)
  weft_add_kernels(heat)
endif()

# It has no kernels of its own, and optimising CLI11 would take longer than any photograph.
if(NOT WEFT_SANITIZE)
  add_executable(filter filter/main.cpp)
  target_link_libraries(filter PRIVATE weft::weft CLI11::CLI11)
  target_compile_options(filter PRIVATE -Wall -Wextra -O0)
endif()

# It has no kernels of its own either.
if(NOT WEFT_SANITIZE)
  add_executable(classify classify/main.cpp)
  target_link_libraries(classify PRIVATE weft::weft)
  target_compile_options(classify PRIVATE -Wall -Wextra -O0)
endif()

if(WEFT_BUILD_TESTS)
  weft_register_test(raymarch COMMAND raymarch /dev/null PER_API)
endif()
