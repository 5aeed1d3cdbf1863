add_library(weft_array OBJECT
  access.cpp
  agenda.cpp
  algorithms.cpp
  array.cpp
  array_variable.cpp
  backlog.cpp
  dlpack.cpp
  elementwise.cpp
  engine.cpp
  factors.cpp
  formula.cpp
  joining.cpp
  layout.cpp
  lower.cpp
  lower_operators.cpp
  matmul.cpp
  moments.cpp
  node.cpp
  numbers.cpp
  plan.cpp
  print.cpp
  random.cpp
  reducer.cpp
  reductions.cpp
  retention.cpp
  views.cpp
  weak_numbers.cpp
  cpu/block_function.cpp
  cpu/evaluator.cpp
  cpu/recipe_functions.cpp
  cpu/routines.cpp
  files/array_file.cpp
  files/disk.cpp
  files/elements.cpp
  files/float8.cpp
  files/formats.cpp
  files/input_file.cpp
  files/load.cpp
  files/npy.cpp
  files/npz_reader.cpp
  files/npz_writer.cpp
  files/numpy_types.cpp
  files/safetensors.cpp
  files/save.cpp
  gpu/elementwise.cpp
  gpu/emitter.cpp
  gpu/geometry.cpp
  gpu/reduction.cpp)
weft_internal_target(weft_array)
target_compile_options(weft_array PRIVATE -fno-semantic-interposition)
# A small operation copies dozens of layouts, and g++'s `rep movs` is slow to start on each.
# Precompiled headers must agree on that flag.
weft_add_precompiled_headers(weft_array_headers <fmt/core.h>)
target_link_libraries(weft_array_headers PRIVATE fmt::fmt)
weft_use_precompiled_headers(weft_array_headers weft_array)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  foreach(target weft_array weft_array_headers)
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endforeach()
endif()
# These let the loops vectorise, and read any buffer as words.
set_source_files_properties(cpu/routines.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS
  "-fopenmp-simd;-fno-math-errno;-fno-trapping-math;-fno-strict-aliasing")
# Optimising the JSON parser further would take longer than all the headers it will ever read.
set_source_files_properties(files/safetensors.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_include_directories(weft_array SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
# Unoptimised, g++ 12 can fail to fold the immediates of Highway's AVX-512 instructions.
set_property(SOURCE cpu/routines.cpp APPEND PROPERTY COMPILE_OPTIONS
  $<$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>:-O1>)
target_link_libraries(weft_array PRIVATE fmt::fmt hwy::hwy nlohmann_json::nlohmann_json)
target_include_directories(weft_array SYSTEM PRIVATE
  ${WEFT_XXHASH_INCLUDE_DIR} ${WEFT_ZIP_INCLUDE_DIR})
target_link_libraries(weft_array PRIVATE ${WEFT_XXHASH_LIBRARY} ${WEFT_ZIP_LIBRARY})

# Apart, so that weftc need not look at the rest.
add_library(weft_array_kernels OBJECT indexing.cpp)
weft_internal_target(weft_array_kernels)
weft_add_kernels(weft_array_kernels)
target_link_libraries(weft_array_kernels PRIVATE fmt::fmt)

target_link_libraries(weft PRIVATE weft_array weft_array_kernels)
