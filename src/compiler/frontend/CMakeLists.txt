weft_leave_folder_unsanitized()

set(support ${CMAKE_CURRENT_BINARY_DIR}/support.bc)
weft_add_bitcode(${support}
  libc/complex.cpp libc/integers.cpp libc/memory.cpp libc/real.cpp libc/text.cpp)

weft_find_sources(sources analysis driver transforms translation)
add_library(weft_frontend STATIC compile.cpp ${sources})
weft_internal_target(weft_frontend)
weft_embed(weft_frontend support_library ${support})
target_include_directories(weft_frontend SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(weft_frontend PUBLIC LLVM weft_ir)
# The time goes into clang and LLVM, so optimising this code further would only slow the build.
target_compile_options(weft_frontend PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

weft_find_sources(printer ../targets/cpu)
add_executable(weftc weftc.cpp table_source.cpp ${printer})
weft_internal_target(weftc)
target_compile_definitions(weftc PRIVATE
  WEFT_CLANG="${WEFT_CLANG}" WEFT_VERSION="${weft_VERSION}")
target_link_libraries(weftc PRIVATE weft_frontend)
target_compile_options(weftc PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
weft_embed(weftc weftc_math_library ${weft_math_library})

add_executable(weft-math-builder math_builder.cpp)
weft_internal_target(weft-math-builder)
target_link_libraries(weft-math-builder PRIVATE weft_frontend)

set(math ${CMAKE_CURRENT_BINARY_DIR}/math.bc)
weft_add_bitcode(${math} ../targets/math/library.cpp)
add_custom_command(OUTPUT ${weft_math_library}
  COMMAND weft-math-builder ${math} ${WEFT_LIBCLC} ${weft_math_library}
  DEPENDS weft-math-builder ${math} ${WEFT_LIBCLC}
  VERBATIM)

weft_add_precompiled_headers(weft_llvm_headers <fmt/core.h> <llvm/Analysis/LoopInfo.h>
  <llvm/Analysis/ValueTracking.h> <llvm/IR/DebugInfoMetadata.h> <llvm/IR/Dominators.h>
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)
target_include_directories(weft_llvm_headers SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(weft_llvm_headers PRIVATE fmt::fmt)
weft_use_precompiled_headers(weft_llvm_headers weft_frontend)
