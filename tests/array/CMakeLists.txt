weft_add_test(array_test PER_API INTERPRETED KERNELS TIMEOUT 600
  SOURCES fusion/kernels_test.cpp graph/deferral_test.cpp graph/flow_test.cpp
    graph/retention_test.cpp ops/arguments_test.cpp ops/array_test.cpp ops/layouts_test.cpp
    ops/moments_test.cpp ops/narrowing_test.cpp)

weft_add_test(array_interchange_test SOURCES io/interchange_test.cpp PER_API LIBRARIES fmt::fmt)
target_compile_options(array_interchange_test PRIVATE -O0)

# A bundle has neither the ONNX cases nor room for their reader.
weft_add_test(array_onnx_test SOURCES ops/onnx_test.cpp PER_API UNBUNDLED
  LIBRARIES fmt::fmt protobuf::libprotobuf ${WEFT_ONNX_PROTO_LIBRARY})
target_compile_definitions(array_onnx_test PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
target_compile_options(array_onnx_test PRIVATE -O0)

weft_add_test(array_files_test INTERNALS SOURCES io/disk_test.cpp io/files_test.cpp PER_API LIBRARIES fmt::fmt)
target_compile_options(array_files_test PRIVATE -O0)

if(NOT WEFT_NUMPY_PYTHON)
  message(STATUS "WEFT_NUMPY_PYTHON is not set, so the comparison with NumPy will be skipped")
  add_test(NAME array_numpy_test COMMAND ${CMAKE_COMMAND} -E echo "skipped: no WEFT_NUMPY_PYTHON")
  set_tests_properties(array_numpy_test PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

set(cases ${CMAKE_CURRENT_BINARY_DIR}/numpy_cases.bin)
add_custom_command(OUTPUT ${cases}
  COMMAND ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/numpy/write_cases.py ${cases}
  DEPENDS numpy/algorithm_cases.py numpy/cases.py numpy/history_cases.py
    numpy/write_cases.py ../requirements.txt
  VERBATIM)
set_source_files_properties(numpy/numpy_test.cpp PROPERTIES
  OBJECT_DEPENDS ${cases} COMPILE_DEFINITIONS "WEFT_NUMPY_CASES=\"${cases}\"")
# Where `double` is in software, PoCL takes minutes to compile some of its kernels.
weft_add_test(array_numpy_test SOURCES numpy/numpy_test.cpp PER_API INTERPRETED LIBRARIES ZLIB::ZLIB
  TIMEOUT 900)
target_compile_options(array_numpy_test PRIVATE -O0)

# The cpu device's other routines; by itself it takes the widest.
foreach(test array_test array_numpy_test)
  foreach(set baseline avx2)
    add_test(NAME ${test}.cpu-${set}
      COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test cpu $<TARGET_FILE:${test}> --gtest_brief=1)
    set_tests_properties(${test}.cpu-${set} PROPERTIES
      LABELS cpu TIMEOUT 300 ENVIRONMENT WEFT_CPU_INSTRUCTIONS=${set})
  endforeach()
endforeach()

add_executable(array_copy_files io/copy_files.cpp)
weft_internal_target(array_copy_files)
target_compile_options(array_copy_files PRIVATE -O0)
target_link_libraries(array_copy_files PRIVATE weft::weft)
add_test(NAME array_files
  COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test any
    ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/numpy/check_files.py $<TARGET_FILE:array_copy_files>)
set_tests_properties(array_files PROPERTIES LABELS any TIMEOUT 300)

# Python can't load a library that is built with sanitizers.
if(NOT WEFT_SANITIZE)
  add_library(array_dlpack_bridge MODULE io/dlpack_bridge.cpp)
  weft_internal_target(array_dlpack_bridge)
  target_link_libraries(array_dlpack_bridge PRIVATE weft::weft)
  add_test(NAME array_dlpack
    COMMAND ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/numpy/check_dlpack.py
      $<TARGET_FILE:array_dlpack_bridge>)
  set_tests_properties(array_dlpack PROPERTIES LABELS any TIMEOUT 300)
endif()
