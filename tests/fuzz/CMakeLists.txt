add_library(weft_fuzz_runner SHARED runner.cpp)
weft_internal_target(weft_fuzz_runner)
target_include_directories(weft_fuzz_runner PUBLIC .)
target_link_libraries(weft_fuzz_runner PUBLIC weft::weft weft_test_main)

file(GLOB generator CONFIGURE_DEPENDS *.py generator/*.py)
set(sources "")
# NVIDIA's compilers got these wrong, in ways that no smaller C++ has shown.
set(also_0 429 837)
set(also_24 4054 4377)
foreach(first 0 24)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/seeds_${first}.cpp)
  add_custom_command(OUTPUT ${source}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py write ${source}
      --first ${first} --count 24 --also ${also_${first}}
    DEPENDS ${generator}
    VERBATIM)
  list(APPEND sources ${source})
endforeach()

weft_add_test(fuzz_test SOURCES ${sources} PER_API INTERPRETED KERNELS LIBRARIES weft_fuzz_runner
  TIMEOUT 600)
# The native call is the reference, so it is best left unoptimised.
target_compile_options(fuzz_test PRIVATE -O0 -w -ffp-contract=off)

if(NOT WEFT_PLAIN_BUILD)
  weft_add_script_test(fuzz_shrink check_shrink.py)
endif()
