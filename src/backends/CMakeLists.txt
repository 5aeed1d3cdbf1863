add_library(weft_backends OBJECT
  cpu/cpu_backend.cpp
  cpu/fiber.cpp
  cpu/host_kernel.cpp
  cpu/kernel_scope.cpp
  cpu/native_kernel.cpp
  cpu/tile_runner.cpp
  gpu_backend.cpp
  registry.cpp)
weft_internal_target(weft_backends)
target_compile_options(weft_backends PRIVATE -fno-semantic-interposition)
target_link_libraries(weft_backends PRIVATE fmt::fmt Boost::context ${CMAKE_DL_LIBS})
target_link_libraries(weft PRIVATE weft_backends)

if(WEFT_WITH_CUDA)
  target_compile_definitions(weft_backends PRIVATE WEFT_WITH_CUDA)
  target_sources(weft_backends PRIVATE
    cuda/cuda_backend.cpp
    cuda/driver.cpp
    cuda/graph.cpp
    cuda/marked_headers.cpp
    cuda/module.cpp
    cuda/nvrtc.cpp
    cuda/ptx.cpp
    cuda/queue.cpp)
endif()

if(WEFT_WITH_OPENCL)
  target_include_directories(weft_backends SYSTEM PRIVATE ${WEFT_OPENCL_INCLUDE_DIR})
  target_compile_definitions(weft_backends PRIVATE WEFT_WITH_OPENCL)
  target_sources(weft_backends PRIVATE
    opencl/loader.cpp
    opencl/opencl_backend.cpp
    opencl/parameter_types.cpp
    opencl/program.cpp
    opencl/queue.cpp)
endif()

if(WEFT_WITH_VULKAN)
  target_include_directories(weft_backends SYSTEM PRIVATE
    ${WEFT_VULKAN_INCLUDE_DIR} ${WEFT_SPIRV_INCLUDE_DIR})
  target_compile_definitions(weft_backends PRIVATE WEFT_WITH_VULKAN)
  target_sources(weft_backends PRIVATE
    vulkan/commands.cpp
    vulkan/glsl.cpp
    vulkan/gpu.cpp
    vulkan/graph.cpp
    vulkan/heap.cpp
    vulkan/loader.cpp
    vulkan/physical_device.cpp
    vulkan/queue.cpp
    vulkan/reflection.cpp
    vulkan/shader.cpp
    vulkan/vulkan_backend.cpp)
  if(WEFT_SANITIZE)
    # glslang is built without the type information that this check needs.
    set_source_files_properties(vulkan/glsl.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
  endif()
  weft_embed(weft_backends move_words vulkan/move_words.comp)
  weft_embed(weft_backends probe_fma vulkan/probe_fma.comp)
  target_link_libraries(weft_backends PRIVATE
    glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
  # Drivers and layers carry their own copies of these libraries, which must not meet ours. On
  # macOS each symbol is bound to its library anyway.
  if(NOT APPLE)
    target_link_options(weft PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
  endif()
endif()
