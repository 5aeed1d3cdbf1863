# Without KERNELS, which shows that these algorithms need no clang.
weft_add_test(algorithms_library_test PER_API INTERPRETED TIMEOUT 600
  SOURCES axes_test.cpp float_sums_test.cpp histogram_test.cpp library_test.cpp
    radix_buckets_test.cpp)
weft_add_test(algorithms_matmul_test INTERNALS SOURCES matmul/matmul_drift_test.cpp matmul/matmul_test.cpp
  PER_API INTERPRETED TIMEOUT 600)
if(WEFT_WITH_CUDA)
  target_sources(algorithms_matmul_test PRIVATE matmul/matmul_cuda_test.cpp)
  target_link_libraries(algorithms_matmul_test PRIVATE fmt::fmt)
else()
  weft_skip_test(algorithms_matmul_cuda_test "the build leaves CUDA out")
endif()
weft_add_test(algorithms_templates_test PER_API INTERPRETED KERNELS TIMEOUT 600
  SOURCES elements_test.cpp retry_test.cpp templates_test.cpp)
weft_add_test(algorithms_fast_math_test SOURCES fast_math_test.cpp PER_API KERNELS)
target_compile_options(algorithms_fast_math_test PRIVATE -O2 -ffast-math)

# Optimising these would take longer than they run.
foreach(test library matmul templates)
  target_compile_options(algorithms_${test}_test PRIVATE -O0)
endforeach()
