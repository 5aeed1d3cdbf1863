add_library(weft_algorithms OBJECT
  cpu/radix_sort.cpp
  histogram.cpp
  items.cpp
  matmul/blas.cpp
  matmul/product.cpp
  radix_sort.cpp
  sums.cpp)
weft_internal_target(weft_algorithms)
weft_add_kernels(weft_algorithms)
# -O3 would copy each loop for every kind of key and format, in three instruction sets.
if(NOT WEFT_SANITIZE)
  target_compile_options(weft_algorithms PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
target_link_libraries(weft_algorithms PRIVATE fmt::fmt)
target_link_libraries(weft PRIVATE weft_algorithms)

add_subdirectory(matmul)
