# Without contraction a device's arithmetic equals the host's, so results are compared exactly.
function(weft_add_conformance_test name)
  weft_add_test(conformance_${name} SOURCES ${ARGN} PER_API INTERPRETED KERNELS TIMEOUT 600)
  target_compile_options(conformance_${name} PRIVATE -ffp-contract=off -O1 -UNDEBUG)
endfunction()

weft_add_conformance_test(launch arguments_test.cpp callables_test.cpp spaces_test.cpp twin.cpp
  coarsening_test.cpp lanes_test.cpp)
weft_add_conformance_test(captures captures_test.cpp)
weft_add_conformance_test(loops field_test.cpp loops_test.cpp)
weft_add_conformance_test(agreement agreement_test.cpp)
weft_leave_unsanitized(spaces_test.cpp)
weft_add_conformance_test(language control_test.cpp integers_test.cpp layout_test.cpp
  pointers_test.cpp)
weft_add_conformance_test(libraries eigen_test.cpp glm_test.cpp standard_library_test.cpp)
target_link_libraries(conformance_libraries PRIVATE Eigen3::Eigen glm::glm)
target_compile_definitions(conformance_libraries PRIVATE EIGEN_DONT_VECTORIZE)
# g++ 12 takes an empty std::optional for an uninitialised read.
set_source_files_properties(standard_library_test.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
weft_add_conformance_test(math complex_test.cpp floats_test.cpp math_test.cpp)
weft_add_conformance_test(tiles atomics_test.cpp faults_test.cpp tiles_test.cpp)
weft_add_conformance_test(matrices matrix_products_test.cpp matrix_elements_test.cpp)
weft_add_conformance_test(functions functions_test.cpp)

foreach(mode contract fast)
  weft_add_test(conformance_${mode} SOURCES float_mode_test.cpp PER_API INTERPRETED KERNELS)
endforeach()
target_compile_options(conformance_fast PRIVATE -ffast-math)

# Its atomics call nothing of OpenMP's library.
weft_add_test(conformance_openmp SOURCES openmp_test.cpp PER_API INTERPRETED KERNELS)
target_compile_options(conformance_openmp PRIVATE -fopenmp)
set_target_properties(conformance_openmp PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
