add_library(weft_fuzz_runner SHARED host_thread.cpp inputs.cpp oracle.cpp runner.cpp)
weft_internal_target(weft_fuzz_runner)
target_include_directories(weft_fuzz_runner PUBLIC .)
target_link_libraries(weft_fuzz_runner PUBLIC weft::weft weft_test_main)

file(GLOB generator CONFIGURE_DEPENDS *.py generator/*.py)
set(source ${CMAKE_CURRENT_BINARY_DIR}/seeds.cpp)
add_custom_command(OUTPUT ${source}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py write ${source}
    --count 24 --pinned
  DEPENDS ${generator}
  VERBATIM)

weft_add_test(fuzz_test SOURCES ${source} PER_API INTERPRETED KERNELS LIBRARIES weft_fuzz_runner
  TIMEOUT 600)
# The native call is the reference, so it is best left unoptimised.
target_compile_options(fuzz_test PRIVATE -O0 -w -ffp-contract=off)

set(source ${CMAKE_CURRENT_BINARY_DIR}/captures.cpp)
add_custom_command(OUTPUT ${source}
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py write ${source}
    --count 24 --captures
  DEPENDS ${generator}
  VERBATIM)
weft_add_test(fuzz_captures SOURCES ${source} PER_API INTERPRETED KERNELS)
target_compile_options(fuzz_captures PRIVATE -O0 -w)

if(NOT WEFT_PLAIN_BUILD)
  weft_add_script_test(fuzz_shrink check_shrink.py)
endif()
