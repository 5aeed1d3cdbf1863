add_library(weft_runtime OBJECT
  allocator.cpp
  allotment.cpp
  buffer.cpp
  byte_set.cpp
  callbacks.cpp
  checked_mode.cpp
  claims.cpp
  context.cpp
  device.cpp
  device_info.cpp
  device_list.cpp
  device_state.cpp
  disk_cache.cpp
  driver_scope.cpp
  errors.cpp
  faults.cpp
  float_modes.cpp
  flow/arrangement.cpp
  flow/bindings.cpp
  flow/dependencies.cpp
  flow/flow.cpp
  flow/linked_flow.cpp
  flow/memory_plan.cpp
  flow/param.cpp
  flow/recorded_variables.cpp
  flow/recording.cpp
  flow/result_pool.cpp
  flow/step.cpp
  flow/variable.cpp
  fork.cpp
  hardware.cpp
  instruction_set.cpp
  kernel_name.cpp
  kernel_table.cpp
  launch.cpp
  launch_checks.cpp
  lock_scope.cpp
  operation.cpp
  parallel.cpp
  pending_faults.cpp
  platform.cpp
  platform/cgroup.cpp
  platform/cores.cpp
  platform/images.cpp
  printer.cpp
  profiler.cpp
  program.cpp
  raw_layout.cpp
  raw_module.cpp
  rehearsal.cpp
  routine.cpp
  routine_cache.cpp
  scheduler.cpp
  signals.cpp
  staging.cpp
  stream.cpp
  text.cpp
  thread_pool.cpp
  tiling.cpp
  trace.cpp
  transfer.cpp
  tuner.cpp
  workload.cpp
  wrappings.cpp)
weft_internal_target(weft_runtime)
weft_embed(weft_runtime raw_prelude raw_prelude.inc)
# Calls within the library are then direct, and can be inlined.
target_compile_options(weft_runtime PRIVATE -fno-semantic-interposition)
if(APPLE)
  # The sanitizers' functions are weak, and Apple's linker leaves them undefined only if told to.
  target_link_options(weft PRIVATE LINKER:-undefined,dynamic_lookup)
else()
  # The pool's threads and a handler for the exit stay, so `dlclose` must not unload their code.
  target_link_options(weft PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
endif()
set_source_files_properties(disk_cache.cpp PROPERTIES
  COMPILE_DEFINITIONS "WEFT_VERSION=\"${weft_VERSION}\"")
target_include_directories(weft_runtime SYSTEM PRIVATE ${WEFT_XXHASH_INCLUDE_DIR})
target_link_libraries(weft_runtime PRIVATE
  fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS} ${WEFT_XXHASH_LIBRARY})
target_link_libraries(weft PRIVATE weft_runtime)
