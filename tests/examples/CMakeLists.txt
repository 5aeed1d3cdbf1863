# Software drivers would take minutes over these.
if(WEFT_BUILD_EXAMPLES AND WEFT_NUMPY_PYTHON AND NOT WEFT_SANITIZE)
  foreach(api cpu cuda)
    add_test(NAME simulations.${api}
      COMMAND ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_simulations.py
        ${weft_SOURCE_DIR}/tests/harness/run-test ${api}
        $<TARGET_FILE:lattice_boltzmann> $<TARGET_FILE:molecular_dynamics>)
    set_tests_properties(simulations.${api} PROPERTIES
      LABELS ${api} SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
else()
  weft_skip_test(simulations
    "it needs the examples and WEFT_NUMPY_PYTHON, and a build without sanitizers")
endif()
