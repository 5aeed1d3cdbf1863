if(NOT WEFT_PLAIN_BUILD)
  set(math ${CMAKE_CURRENT_BINARY_DIR}/math)
  set(weft_math_library ${math}.ir)
  weft_add_bitcode(${math}.bc math/library.cpp)
  add_custom_command(OUTPUT ${math}.ir
    COMMAND weft-math-builder ${math}.bc ${WEFT_LIBCLC} ${math}.ir
    DEPENDS weft-math-builder ${math}.bc ${WEFT_LIBCLC}
    VERBATIM)
endif()

add_library(weft_codegen OBJECT
  cuda_dialect.cpp
  dialect.cpp
  glsl_dialect.cpp
  opencl_dialect.cpp
  print.cpp)
weft_internal_target(weft_codegen)
weft_embed(weft_codegen cuda_preamble preambles/cuda.cuh)
weft_embed(weft_codegen glsl_preamble preambles/glsl.comp)
weft_embed(weft_codegen opencl_preamble preambles/opencl.cl)
weft_embed(weft_codegen math_library ${weft_math_library})
target_link_libraries(weft_codegen PUBLIC fmt::fmt)
target_link_libraries(weft PRIVATE weft_codegen)
