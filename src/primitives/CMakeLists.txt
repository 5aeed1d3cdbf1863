# Each family is a folder, and its kernels are part of the library.
file(GLOB families CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(family IN LISTS families)
  cmake_path(GET family PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
