weft_add_test(nn_test PER_API INTERPRETED TIMEOUT 600
  SOURCES attention_test.cpp convolution_test.cpp extremes_test.cpp large_test.cpp layers_test.cpp
    repeating_test.cpp resnet_test.cpp spatial_test.cpp
  LIBRARIES fmt::fmt)
target_include_directories(nn_test PRIVATE ${weft_SOURCE_DIR}/examples)
# Optimising it would take longer than it runs.
target_compile_options(nn_test PRIVATE -O0)

weft_add_test(hopper_convolutions_test PER_API KERNELS UNBUNDLED LIBRARIES fmt::fmt
  SOURCES hopper_convolutions_test.cpp ${weft_SOURCE_DIR}/libs/nn/folded_convolution.cpp
    ${weft_SOURCE_DIR}/libs/nn/split_convolution.cpp)
target_include_directories(hopper_convolutions_test PRIVATE ${weft_SOURCE_DIR}/libs)

# A bundle has neither the ONNX cases nor room for their reader.
weft_add_test(nn_onnx_test PER_API INTERPRETED UNBUNDLED TIMEOUT 600 SOURCES onnx_test.cpp
  LIBRARIES fmt::fmt protobuf::libprotobuf ${WEFT_ONNX_PROTO_LIBRARY})
target_compile_definitions(nn_onnx_test PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
target_compile_options(nn_onnx_test PRIVATE -O0)

if(WEFT_BUILD_EXAMPLES AND WEFT_NUMPY_PYTHON AND NOT WEFT_SANITIZE)
  add_test(NAME classify
    COMMAND ${weft_SOURCE_DIR}/tests/harness/run-test any
      ${WEFT_NUMPY_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_classify.py $<TARGET_FILE:classify>)
  set_tests_properties(classify PROPERTIES LABELS any SKIP_RETURN_CODE 77 TIMEOUT 300
    SKIP_REGULAR_EXPRESSION "need libvips")
else()
  weft_skip_test(classify "it needs the examples and WEFT_NUMPY_PYTHON, and a build without sanitizers")
endif()
