# What scripts/platforms needs. It gains nothing from sanitizers.
if(WEFT_SANITIZE OR NOT (WEFT_WITH_CUDA AND WEFT_WITH_OPENCL AND WEFT_WITH_VULKAN))
  return()
endif()

weft_add_test(opencl_device_test INTERNALS UNBUNDLED SOURCES opencl_device_test.cpp)
weft_add_test(tensor_cores_test INTERNALS UNBUNDLED KERNELS SOURCES tensor_cores_test.cpp)
weft_add_test(disguise_test UNBUNDLED SOURCES disguise_test.cpp LIBRARIES weft::weft)
weft_add_test(compilers_test INTERNALS UNBUNDLED SOURCES compilers_test.cpp)
# Only that script has their surroundings.
set_tests_properties(disguise_test compilers_test PROPERTIES DISABLED ON)
target_compile_definitions(compilers_test PRIVATE WEFT_CLANG="${WEFT_CLANG}")

foreach(api opencl vulkan)
  add_library(weft_${api}_layer MODULE ${api}_layer.cpp)
  weft_internal_target(weft_${api}_layer)
endforeach()
file(GENERATE OUTPUT ${weft_BINARY_DIR}/lib/layers/disguise.json INPUT vulkan_layer.json.in)

foreach(target opencl_device_test tensor_cores_test disguise_test compilers_test weft_opencl_layer
    weft_vulkan_layer)
  target_include_directories(${target} SYSTEM PRIVATE
    ${WEFT_OPENCL_INCLUDE_DIR} ${WEFT_SPIRV_INCLUDE_DIR} ${WEFT_VULKAN_INCLUDE_DIR})
endforeach()
foreach(target opencl_device_test disguise_test compilers_test)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
