weft_add_test(nn_test PER_API INTERPRETED TIMEOUT 600
  SOURCES layers_test.cpp onnx_test.cpp resnet_test.cpp spatial_test.cpp
  LIBRARIES fmt::fmt protobuf::libprotobuf ${WEFT_ONNX_PROTO_LIBRARY})
target_compile_definitions(nn_test PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
target_include_directories(nn_test PRIVATE ${weft_SOURCE_DIR}/examples)
# Optimising it would take longer than it runs.
target_compile_options(nn_test PRIVATE -O0)
