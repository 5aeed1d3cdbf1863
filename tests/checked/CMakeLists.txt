weft_add_test(checked_bounds SOURCES bounds_test.cpp guards_test.cpp operations_test.cpp
              PER_API INTERPRETED KERNELS)
weft_embed(checked_bounds guards_source guards_test.cpp)
weft_embed(checked_bounds bounds_source bounds_test.cpp)
weft_embed(checked_bounds operations_source operations_test.cpp)

weft_add_test(checked_interpreter SOURCES interpreter_test.cpp KERNELS)
weft_embed(checked_interpreter interpreter_source interpreter_test.cpp)
