# Links the components that -DCOMPONENTS names, as a user's project would.
cmake_minimum_required(VERSION 3.25)
project(components CXX)

find_package(weft REQUIRED COMPONENTS ${COMPONENTS})

list(TRANSFORM COMPONENTS REPLACE ".+" "#include <weft/\\0.hpp>\n" OUTPUT_VARIABLE includes)
file(WRITE ${PROJECT_BINARY_DIR}/main.cpp ${includes} "int main() {}\n")
list(TRANSFORM COMPONENTS PREPEND weft:: OUTPUT_VARIABLE libraries)

add_executable(app ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(app PRIVATE ${libraries})
target_link_options(app PRIVATE LINKER:--no-as-needed)
