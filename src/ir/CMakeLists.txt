# What weftc needs too. A change here compiles every kernel again, and one to the JIT doesn't.
add_library(weft_ir OBJECT
  builder.cpp
  dead_code.cpp
  dump.cpp
  evaluate.cpp
  fold.cpp
  format.cpp
  kernel.cpp
  report.cpp
  serialize.cpp
  verify.cpp)

add_library(weft_jit OBJECT
  bytes.cpp
  specialize.cpp
  interpreter/interpreter.cpp
  interpreter/races.cpp
  interpreter/script.cpp
  interpreter/taint.cpp
  passes/add_buffer_addresses.cpp
  passes/bind_facts.cpp
  passes/contract.cpp
  passes/detect_truncated_loops.cpp
  passes/guard_accesses.cpp
  passes/hide_idioms.cpp
  passes/index_by_words.cpp
  passes/lay_out_arguments.cpp
  passes/lower_atomics.cpp
  passes/lower_math.cpp
  passes/lower_reports.cpp
  passes/merge_accesses.cpp
  passes/narrow_counters.cpp
  passes/narrow_indices.cpp
  passes/offsets.cpp
  passes/place_threads.cpp
  passes/short_loops.cpp
  passes/unroll_loops.cpp
  passes/widening.cpp
  passes/work_around_lavapipe.cpp)

foreach(part weft_ir weft_jit)
  weft_internal_target(${part})
  target_link_libraries(${part} PUBLIC fmt::fmt)
  target_link_libraries(weft PRIVATE ${part})
endforeach()
