add_library(weft_ir OBJECT
  kernel.cpp)
weft_internal_target(weft_ir)
target_link_libraries(weft_ir PUBLIC fmt::fmt)
target_link_libraries(weft PRIVATE weft_ir)
