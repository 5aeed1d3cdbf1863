include(Exports.cmake)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# weftc needs the IR and a few passes too. They are apart so that a change to the rest doesn't compile every kernel again.
weft_find_sources(sources compiler/ir)
# Only tests read the IR's text form.
list(REMOVE_ITEM sources compiler/ir/formats/parse.cpp)
weft_find_sources(shared_passes compiler/passes/common compiler/passes/guards compiler/passes/matrices)
list(APPEND shared_passes compiler/passes/optimization/contract.cpp
  compiler/passes/optimization/outline_long_code.cpp)
add_library(weft_ir OBJECT ${sources} ${shared_passes})
weft_internal_target(weft_ir)
target_link_libraries(weft_ir PUBLIC fmt::fmt)

if(WEFT_PLAIN_BUILD)
  include(../cmake/WeftPlainBuild.cmake)
elseif(WEFT_NATIVE_BUILD)
  include(../cmake/WeftNativeBuild.cmake)
else()
  set(weft_math_library ${CMAKE_CURRENT_BINARY_DIR}/math.ir)
  add_subdirectory(compiler/frontend)
  add_executable(weft::weftc ALIAS weftc)
endif()

# The sources that launch kernels are apart, so that a new weftc outdates only those.
set(kernel_sources
  algorithms/items.cpp
  algorithms/matmul/portable/portable.cpp
  algorithms/reduce/histogram.cpp
  algorithms/reduce/sums.cpp
  algorithms/sort/radix_host.cpp
  algorithms/sort/radix_sort.cpp
  array/ops/indexing.cpp
  runtime/execution/own_kernels.cpp)
add_library(weft_kernels OBJECT ${kernel_sources})
weft_internal_target(weft_kernels)
weft_add_kernels(weft_kernels)
# These kernels check their users' data themselves.
target_compile_definitions(weft_kernels PRIVATE WEFT_UNCHECKED)
target_link_libraries(weft_kernels PRIVATE fmt::fmt)

weft_find_sources(sources support compiler backends runtime algorithms array)
list(REMOVE_ITEM sources ${kernel_sources} ${shared_passes})
list(FILTER sources EXCLUDE REGEX "^compiler/(ir|frontend|targets/(cpu|math))/")
set(apis "")
foreach(api cuda metal opencl vulkan)
  string(TOUPPER WEFT_WITH_${api} option)
  if(${option})
    list(APPEND apis ${option})
  else()
    list(FILTER sources EXCLUDE REGEX "/${api}/")
  endif()
endforeach()

# One shared library, so that a program and its plug-ins share one set of devices.
weft_add_shared_library(weft core ${CMAKE_CURRENT_BINARY_DIR}/exports.map ${sources})
target_compile_definitions(weft PRIVATE ${apis} WEFT_VERSION="${weft_VERSION}")
target_compile_definitions(weft INTERFACE $<$<BOOL:${WEFT_LIBCXX}>:WEFT_LIBCXX>)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${weft_SOURCE_DIR}/include>)
target_include_directories(weft SYSTEM PRIVATE
  ${WEFT_DLPACK_INCLUDE_DIR} ${WEFT_XXHASH_INCLUDE_DIR} ${WEFT_ZIP_INCLUDE_DIR})
target_link_libraries(weft PRIVATE weft_ir weft_kernels
  fmt::fmt hwy::hwy nlohmann_json::nlohmann_json Threads::Threads
  ${CMAKE_DL_LIBS} ${WEFT_XXHASH_LIBRARY} ${WEFT_ZIP_LIBRARY})

weft_embed(weft cuda_preamble compiler/targets/preambles/cuda.cuh)
weft_embed(weft cuda_mma_preamble compiler/targets/preambles/cuda_mma.cuh)
weft_embed(weft glsl_preamble compiler/targets/preambles/glsl.comp)
weft_embed(weft glsl_matrices_preamble compiler/targets/preambles/glsl_matrices.comp)
weft_embed(weft msl_preamble compiler/targets/preambles/msl.metal)
weft_embed(weft msl_matrices_preamble compiler/targets/preambles/msl_matrices.metal)
weft_embed(weft opencl_preamble compiler/targets/preambles/opencl.cl)
weft_embed(weft math_library ${weft_math_library})
add_dependencies(weft weft::weftc)
weft_embed(weft raw_prelude backends/interface/raw_prelude.inc)

weft_embed(weft matmul_patches algorithms/matmul/patches.hpp)
weft_embed(weft matmul_params algorithms/matmul/native/params.hpp)
foreach(file blocks.cuh epilogue.cuh hopper.cu repack.cu split_k.cu)
  cmake_path(GET file STEM stem)
  weft_embed(weft matmul_${stem} algorithms/matmul/native/kernels/${file})
endforeach()

if(WEFT_WITH_METAL)
  weft_embed(weft metal_probe_layout backends/metal/kernels/probe_layout.metal)
  weft_embed(weft metal_transfers backends/metal/kernels/transfers.metal)
endif()
if(WEFT_WITH_OPENCL)
  target_include_directories(weft SYSTEM PRIVATE ${WEFT_OPENCL_INCLUDE_DIR})
endif()
if(WEFT_WITH_VULKAN)
  target_include_directories(weft SYSTEM PRIVATE
    ${WEFT_VULKAN_INCLUDE_DIR} ${WEFT_SPIRV_INCLUDE_DIR})
  target_link_libraries(weft PRIVATE
    glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
  # glslang has these steps only for options that Weft never sets, and they would bring in 3.6 MB of
  # SPIR-V's optimiser. Where its version names them otherwise, they are merely linked.
  set(words 13TIntermediateERSt6vectorIjSaIjEEPN3spv14SpvBuildLoggerE)
  foreach(step 18SpirvToolsValidateERKNS_${words}b 19SpirvToolsTransformERKNS_${words}PKNS_10SpvOptionsE
      21SpirvToolsDisassembleERSoRKSt6vectorIjSaIjEE 24SpirvToolsStripDebugInfoERKNS_${words})
    target_link_options(weft PRIVATE
      "$<$<PLATFORM_ID:Linux>:LINKER:--wrap=_ZN7glslang${step},--defsym=__wrap__ZN7glslang${step}=weft_unlinked_glslang_step>")
  endforeach()
  weft_embed(weft probe_fma backends/vulkan/kernels/probe_fma.comp)
  weft_embed(weft probe_layout backends/vulkan/kernels/probe_layout.comp)
  if(WEFT_SANITIZE)
    # glslang is built without the type information that this check needs.
    set_source_files_properties(backends/vulkan/spirv/glsl.cpp PROPERTIES
      COMPILE_OPTIONS -fno-sanitize=vptr)
  endif()
endif()

# These let the loops vectorise, and read any buffer as words. Unoptimised, g++ 12 can fail to fold
# the immediates of Highway's AVX-512 instructions. clang warns of each loop that stays scalar.
set(options -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>
  $<$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>:-O1>)
set_source_files_properties(array/fusion/cpu/routines.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "${options}")
# Optimising the JSON parser further would take longer than all the headers it will ever read.
set_source_files_properties(array/io/formats/safetensors.cpp backends/metal/library.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

weft_add_precompiled_headers(weft_headers <fmt/core.h>)
target_link_libraries(weft_headers PRIVATE fmt::fmt)
weft_use_precompiled_headers(weft_headers weft weft_ir)
foreach(target weft weft_ir weft_headers)
  # Calls within the library are then direct, and can be inlined.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # A small array operation copies dozens of layouts, and g++'s `rep movs` is slow to start on each.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endif()
endforeach()

# The same code as an archive, for the `weft` command, which needs its hidden parts.
add_library(weft_static STATIC EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:weft> $<TARGET_OBJECTS:weft_ir> $<TARGET_OBJECTS:weft_kernels>)
add_dependencies(weft_static weft)
target_link_libraries(weft_static INTERFACE "$<FILTER:$<TARGET_PROPERTY:weft,LINK_LIBRARIES>,EXCLUDE,^weft_>")
