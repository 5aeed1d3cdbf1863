if(NOT TARGET weft::mpi)
  weft_skip_test(mpi_test "weft::mpi is not built")
  return()
endif()

add_executable(mpi_test failure_test.cpp grid_test.cpp mpi_test.cpp)
weft_internal_target(mpi_test)
target_include_directories(mpi_test PRIVATE ${weft_SOURCE_DIR}/tests)
target_compile_options(mpi_test PRIVATE -O0)
target_link_libraries(mpi_test PRIVATE weft_test_main weft::mpi)
weft_add_kernels(mpi_test)
weft_finish_test(mpi_test)
add_dependencies(mpi_test weft-test-probe)

function(weft_add_mpi_test name api)
  add_test(NAME ${name}.${api} COMMAND ${ARGN})
  set_tests_properties(${name}.${api} PROPERTIES
    LABELS ${api} SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE})
endfunction()

foreach(api cpu cuda metal opencl vulkan)
  weft_add_mpi_test(mpi_test ${api}
    ${CMAKE_CURRENT_SOURCE_DIR}/run-ranks 3 ${api} $<TARGET_FILE:mpi_test> --gtest_brief=1)
  if(WEFT_BUILD_EXAMPLES AND WEFT_NUMPY_PYTHON AND NOT WEFT_SANITIZE)
    weft_add_mpi_test(heat ${api}
      ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_heat.py ${api} $<TARGET_FILE:heat>)
  else()
    weft_skip_test(heat.${api}
      "it needs the examples and WEFT_NUMPY_PYTHON, and a build without sanitizers")
  endif()
endforeach()
