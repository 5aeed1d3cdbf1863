# The functions with which the folders of tests/, examples/ and bench/ declare their tests.

# weft_add_test(<name> SOURCES <file>... [PER_API] [INTERPRETED] [KERNELS] [INTERNALS] [UNBUNDLED]
#               [LIBRARIES <library>...] [TIMEOUT <seconds>])
#
# Builds the GoogleTest program <name>, which may include headers from src/ and tests/. KERNELS
# lets it launch kernels. INTERNALS gives it a libweft.so that hides nothing, so that it can call
# what the headers of src/ declare. The other options are those of weft_register_test.
function(weft_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PER_API;INTERPRETED;KERNELS;INTERNALS;UNBUNDLED" "API;TIMEOUT"
    "SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "weft_add_test: expected a name, SOURCES and options, got '${ARGV}'")
  endif()
  add_executable(${name} ${arg_SOURCES})
  weft_internal_target(${name})
  target_include_directories(${name} PRIVATE ${weft_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE weft_test_main ${arg_LIBRARIES})
  if(arg_INTERNALS)
    # Named as targets, the other libraries would bring the real core too.
    target_link_libraries(${name} PRIVATE weft_internals
      $<TARGET_FILE:weft_image> $<TARGET_FILE:weft_nn> $<TARGET_FILE:weft_ray>)
    add_dependencies(${name} weft_image weft_nn weft_ray)
  elseif(arg_PER_API OR arg_KERNELS)
    target_link_libraries(${name} PRIVATE weft::weft)
  endif()
  if(arg_KERNELS)
    weft_add_kernels(${name})
  endif()
  cmake_language(EVAL CODE "cmake_language(DEFER CALL weft_finish_test ${name})")

  set(options "")
  foreach(option PER_API INTERPRETED UNBUNDLED)
    if(arg_${option})
      list(APPEND options ${option})
    endif()
  endforeach()
  weft_register_test(${name} COMMAND ${name} --gtest_brief=1 ${options} API ${arg_API}
    TIMEOUT ${arg_TIMEOUT})
endfunction()

# Makes a test quick to build, once its folder has given it its own flags. It is optimised at -O1
# unless those say otherwise, and not at all under sanitizers, which would take half as long again.
function(weft_finish_test name)
  get_property(options TARGET ${name} PROPERTY COMPILE_OPTIONS)
  set(levels -O1 ${options})
  list(FILTER levels INCLUDE REGEX "^-O")
  list(GET levels -1 level)
  if(WEFT_SANITIZE)
    set(level -O0)
  endif()
  # Precompiled headers serve only sources that agree with them on these.
  set(flags ${level} -UNDEBUG -fno-math-errno -fno-trapping-math)
  target_compile_options(${name} PRIVATE "SHELL:$<JOIN:${flags}, >")
  if("-ffast-math" IN_LIST options)
    return()
  endif()

  set(headers weft_test_headers${level})
  if(NOT TARGET ${headers})
    weft_add_precompiled_headers(${headers} <gmock/gmock.h> <numeric> <random> <thread>)
    target_include_directories(${headers} SYSTEM PRIVATE
      $<TARGET_PROPERTY:GTest::gmock,INTERFACE_INCLUDE_DIRECTORIES>)
    target_compile_options(${headers} PRIVATE ${flags} -fPIE)
    set_target_properties(${headers} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
  # clang refuses them in a source that has the flags of weft_add_kernels.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    weft_use_precompiled_headers(${headers} ${name})
  endif()
endfunction()

# For a source whose kernels run billions of threads, which would take minutes if instrumented.
# ThreadSanitizer must still see them.
function(weft_leave_unsanitized source)
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(WEFT_SANITIZE AND NOT WEFT_SANITIZE MATCHES "thread")
    set_source_files_properties(${source} PROPERTIES
      COMPILE_OPTIONS "-fno-sanitize=all;-O2" SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# weft_register_test(<name> COMMAND <target> <argument>... [PER_API] [INTERPRETED] [UNBUNDLED]
#                    [TIMEOUT <seconds>])
#
# Makes a run of the program <target> a test, in the surroundings that run-test sets up.
#   PER_API      runs it as <name>.cpu, .cuda, .metal, .opencl and .vulkan, each skipped where its
#                API is absent, and labelled with it.
#   API <api>    runs it on that one alone.
#   INTERPRETED  also runs it as <name>.interpreter, on the cpu device in checked mode.
#   UNBUNDLED    keeps it out of scripts/bundle, because it needs a compiler or the source tree, or
#                uses no device.
function(weft_register_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PER_API;INTERPRETED;UNBUNDLED" "API;TIMEOUT" COMMAND)
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  if(WEFT_SANITIZE)
    math(EXPR arg_TIMEOUT "2 * ${arg_TIMEOUT}")
  endif()
  list(POP_FRONT arg_COMMAND program)
  set(apis any)
  if(arg_PER_API)
    set(apis cpu cuda metal opencl vulkan)
  elseif(arg_API)
    set(apis ${arg_API})
  endif()
  if(arg_PER_API OR arg_API)
    add_dependencies(${program} weft-test-probe)
  endif()
  if(arg_INTERPRETED)
    list(APPEND apis interpreter)
  endif()
  foreach(api IN LISTS apis)
    string(REGEX REPLACE "\\.any$" "" test ${name}.${api})
    add_test(NAME ${test}
      COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test ${api} $<TARGET_FILE:${program}>
        ${arg_COMMAND})
    set_tests_properties(${test} PROPERTIES
      LABELS ${api} SKIP_RETURN_CODE 77 TIMEOUT ${arg_TIMEOUT}
      ENVIRONMENT_MODIFICATION PATH=path_list_prepend:$<TARGET_FILE_DIR:${program}>)
    if(api STREQUAL "opencl")
      # PoCL's are the longest runs, and would leave cores idle if they came last.
      set_tests_properties(${test} PROPERTIES COST 100)
    endif()
    if(NOT arg_UNBUNDLED)
      string(JOIN " " line ${test} ${api} ${arg_TIMEOUT} $<TARGET_FILE_NAME:${program}>
        ${arg_COMMAND})
      set_property(GLOBAL APPEND_STRING PROPERTY WEFT_BUNDLED_TESTS "${line}\n")
      set_property(GLOBAL APPEND PROPERTY WEFT_BUNDLED_PROGRAMS ${program})
    endif()
  endforeach()
endfunction()

# weft_add_script_test(<name> <script.py> <argument>...)
#
# Makes a Python script a test. It may use the compilers and the source tree, and is not bundled.
function(weft_add_script_test name script)
  add_test(NAME ${name}
    COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test any
      ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS any TIMEOUT 600)
endfunction()

# Stands in for a test that can't be built, and says why.
function(weft_skip_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

# Lists, for scripts/bundle, the registered tests and the programs to take along.
function(weft_describe_bundle)
  get_property(tests GLOBAL PROPERTY WEFT_BUNDLED_TESTS)
  file(GENERATE OUTPUT ${weft_BINARY_DIR}/bundle-tests.txt CONTENT "${tests}")

  get_property(programs GLOBAL PROPERTY WEFT_BUNDLED_PROGRAMS)
  list(APPEND programs weft-test-probe)
  list(REMOVE_DUPLICATES programs)
  add_custom_target(bundle-programs)
  add_dependencies(bundle-programs ${programs})
  list(TRANSFORM programs REPLACE ".+" "$<TARGET_FILE:\\0>\n")
  string(JOIN "" programs ${programs})
  file(GENERATE OUTPUT ${weft_BINARY_DIR}/bundle-programs.txt CONTENT "${programs}")
endfunction()
