# Weft as a guest in the program's process.
weft_add_test(guest_test INTERNALS PER_API KERNELS SOURCES float_modes_test.cpp signal_test.cpp
  LIBRARIES ${CMAKE_DL_LIBS})
weft_add_test(support_test INTERNALS UNBUNDLED
  SOURCES cgroup_test.cpp lru_cache_test.cpp threads_test.cpp
  LIBRARIES ${CMAKE_DL_LIBS})

# They wait on devices and threads, so optimising them would only lengthen the build.
target_compile_options(guest_test PRIVATE -O0)
target_compile_options(support_test PRIVATE -O0)
