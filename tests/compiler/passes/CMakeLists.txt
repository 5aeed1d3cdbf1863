# It reads the .ir files of this folder, and rewrites them if asked to.
weft_add_test(passes_test SOURCES guards_test.cpp passes_test.cpp LIBRARIES weft_ir_parser UNBUNDLED)
target_compile_definitions(passes_test PRIVATE WEFT_PASS_CASES="${CMAKE_CURRENT_SOURCE_DIR}")
