# None of this gains from sanitizers, and Python can't load a library that is built with them.
if(WEFT_SANITIZE)
  return()
endif()

weft_add_script_test(platform check_platform.py ${weft_SOURCE_DIR})

if(WEFT_WITH_VULKAN)
  weft_add_test(portability_test INTERNALS UNBUNDLED SOURCES portability_test.cpp
    LIBRARIES ${CMAKE_DL_LIBS})
  target_compile_options(portability_test PRIVATE -O0)
  target_include_directories(portability_test SYSTEM PRIVATE ${WEFT_VULKAN_INCLUDE_DIR})
else()
  weft_skip_test(portability_test "the build leaves Vulkan out")
endif()

if(WEFT_NUMPY_PYTHON)
  set(Python_EXECUTABLE ${WEFT_NUMPY_PYTHON})
  add_subdirectory(${weft_SOURCE_DIR}/examples/pytorch pytorch)
  # Optimising nanobind would take several times as long as all that the tests do with it.
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(nanobind-static PRIVATE -O0)
  foreach(library numpy torch)
    add_test(NAME extension_${library}
      COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test any
        ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_${library}.py)
    set_tests_properties(extension_${library} PROPERTIES LABELS any SKIP_RETURN_CODE 77 TIMEOUT 300
      ENVIRONMENT PYTHONPATH=$<TARGET_FILE_DIR:collatz>)
  endforeach()
else()
  weft_skip_test(extension_numpy "no WEFT_NUMPY_PYTHON")
endif()
