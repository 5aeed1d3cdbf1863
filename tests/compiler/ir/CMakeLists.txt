# The parser of the IR's text form is not in the library, since only tests need it.
add_library(weft_ir_parser STATIC ${weft_SOURCE_DIR}/src/compiler/ir/formats/parse.cpp)
weft_internal_target(weft_ir_parser)
target_link_libraries(weft_ir_parser PUBLIC weft_internals)

weft_add_test(ir_test UNBUNDLED
  SOURCES builder_test.cpp encoding_test.cpp functions_test.cpp text_test.cpp
    ../passes/specialize_test.cpp ../targets/print_test.cpp ../targets/soft_float_test.cpp
  LIBRARIES weft_ir_parser)
