if(WEFT_BUILD_BENCHMARKS)
  weft_add_test(bench_harness_test UNBUNDLED SOURCES harness_test.cpp LIBRARIES weft_bench_harness)
endif()
