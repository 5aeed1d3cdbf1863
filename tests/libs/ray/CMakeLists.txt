weft_add_test(ray_test SOURCES accuracy_test.cpp fast_math_kernel.cpp ray_test.cpp
  PER_API INTERPRETED KERNELS LIBRARIES fmt::fmt ${CMAKE_DL_LIBS})
target_include_directories(ray_test PRIVATE ${weft_SOURCE_DIR}/bench ${WEFT_EMBREE_INCLUDE_DIR})
target_compile_options(ray_test PRIVATE -O0)
set_source_files_properties(fast_math_kernel.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffast-math" SKIP_PRECOMPILE_HEADERS ON)

weft_add_test(denoiser_test SOURCES denoiser_test.cpp
  PER_API INTERPRETED KERNELS LIBRARIES fmt::fmt glm::glm)
target_include_directories(denoiser_test PRIVATE ${weft_SOURCE_DIR}/examples)

if(WEFT_BUILD_EXAMPLES AND WEFT_NUMPY_PYTHON AND NOT WEFT_SANITIZE)
  foreach(api cpu cuda metal opencl vulkan)
    add_test(NAME pathtrace.${api}
      COMMAND ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_pathtrace.py
        ${weft_SOURCE_DIR}/tests/harness/run-test ${api} $<TARGET_FILE:pathtrace>)
    set_tests_properties(pathtrace.${api} PROPERTIES LABELS ${api} SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
else()
  weft_skip_test(pathtrace "it needs the examples and WEFT_NUMPY_PYTHON, and a build without sanitizers")
endif()
