find_package(weft REQUIRED)

# One source in three targets, of which the last lacks weft_add_kernels.
add_library(from_static STATIC library.cpp)
add_library(from_shared SHARED library.cpp)
add_library(from_unmarked STATIC library.cpp)
weft_add_kernels(from_static)
weft_add_kernels(from_shared)

target_compile_definitions(from_static PRIVATE FUNCTION=from_static VALUE=21)
target_compile_definitions(from_shared PRIVATE FUNCTION=from_shared VALUE=22)
target_compile_definitions(from_unmarked PRIVATE FUNCTION=from_unmarked VALUE=23)
foreach(library from_static from_shared from_unmarked)
  target_link_libraries(${library} PRIVATE weft::weft)
endforeach()
