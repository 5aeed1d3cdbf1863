weft_leave_folder_unsanitized()

set(support ${CMAKE_CURRENT_BINARY_DIR}/support.bc)
weft_add_bitcode(${support}
  libc/complex.cpp libc/integers.cpp libc/memory.cpp libc/real.cpp libc/text.cpp)

# This part needs only LLVM's support library.
weft_find_sources(sources driver)
add_library(weft_driver STATIC ${sources})
weft_internal_target(weft_driver)
target_include_directories(weft_driver SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_compile_definitions(weft_driver
  PUBLIC WEFT_CLANG="${WEFT_CLANG}" PRIVATE WEFT_VERSION="${weft_VERSION}")
target_compile_options(weft_driver PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

weft_find_sources(sources agreement analysis captures transforms translation types)
add_library(weft_frontend STATIC compile.cpp ${sources})
weft_internal_target(weft_frontend)
weft_embed(weft_frontend support_library ${support})
target_include_directories(weft_frontend SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(weft_frontend PUBLIC weft_driver LLVM weft_ir)
# The time goes into clang and LLVM, so optimising this code further would only slow the build.
target_compile_options(weft_frontend PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

weft_find_sources(printer ../targets/cpu)
add_executable(weftc-llvm weftc.cpp table_source.cpp ${printer})
weft_internal_target(weftc-llvm)
target_link_libraries(weftc-llvm PRIVATE weft_frontend)
target_compile_options(weftc-llvm PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
weft_embed(weftc-llvm weftc_math_library ${weft_math_library})

# As targets, these two archives would bring compression libraries and a solver that nothing calls.
add_executable(weftc triage.cpp)
weft_internal_target(weftc)
target_link_libraries(weftc PRIVATE
  weft_driver $<TARGET_FILE:LLVMSupport> $<TARGET_FILE:LLVMDemangle>)
# Tables depend on weftc, and so on the program that it runs.
add_dependencies(weftc weftc-llvm)
set_target_properties(weftc PROPERTIES LINK_DEPENDS $<TARGET_FILE:weftc-llvm>)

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
