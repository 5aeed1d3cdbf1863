find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME weftc COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_weftc.py)
set_tests_properties(weftc PROPERTIES LABELS any ENVIRONMENT
  "WEFTC=$<TARGET_FILE:weftc>;CXX=${CMAKE_CXX_COMPILER};PYTHONDONTWRITEBYTECODE=1")
