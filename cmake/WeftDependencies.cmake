# Finds all that the chosen parts of Weft need. Whatever is missing is named in one error, with the
# packages that hold it.

set(missing "")
set(debian_packages "")
set(conda_packages "")

# Notes a missing dependency, unless the variable that its search has set is true.
macro(weft_expect variable debian conda)
  if(NOT ${variable})
    string(REGEX REPLACE "_FOUND$" "" name ${variable})
    list(APPEND missing ${name})
    list(APPEND debian_packages ${debian})
    list(APPEND conda_packages ${conda})
  endif()
endmacro()

# weft_find(<Debian's package> <conda-forge's> <find_package's arguments>...)
macro(weft_find debian conda package)
  find_package(${package} ${ARGN} QUIET)
  weft_expect(${package}_FOUND ${debian} ${conda})
endmacro()

# The same for an optional component, which joins weft_components if it is wanted and can be built.
macro(weft_find_for component debian conda package)
  string(TOUPPER WEFT_WITH_${component} wanted)
  if(${wanted})
    find_package(${package} ${ARGN} QUIET)
    if(${package}_FOUND)
      list(APPEND weft_components ${component})
    elseif(${wanted} STREQUAL "AUTO")
      message(STATUS "Leaving out weft::${component}, which needs ${package} "
        "(Debian: ${debian}; conda-forge: ${conda})")
    else()
      weft_expect(${package}_FOUND ${debian} ${conda})
    endif()
  endif()
endmacro()

# weftc. LLVM's own version file accepts only one exact version, so candidates are named by folder.
file(GLOB llvm_folders /usr/lib/llvm-19 /usr/lib/llvm-[2-9][0-9])
find_package(LLVM CONFIG QUIET HINTS ${llvm_folders})
if(LLVM_FOUND AND LLVM_VERSION_MAJOR GREATER_EQUAL 19)
  find_program(WEFT_CLANG clang++ PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
  weft_expect(WEFT_CLANG clang-${LLVM_VERSION_MAJOR} clangxx)
  find_program(WEFT_LLVM_LINK llvm-link PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
  weft_expect(WEFT_LLVM_LINK llvm-${LLVM_VERSION_MAJOR} llvm-tools)
else()
  # Otherwise an older one would be found again once the right one is there.
  unset(LLVM_DIR CACHE)
  set(LLVM_FOUND FALSE)
  weft_expect(LLVM_FOUND "llvm-19-dev;clang-19" "'llvmdev>=19';clangxx")
endif()
find_file(WEFT_LIBCLC nvptx64--.bc PATH_SUFFIXES lib/clc lib64/clc share/clc)
weft_expect(WEFT_LIBCLC libclc-19 libclc)

# The library.
find_package(Threads REQUIRED)
weft_find(libboost-context-dev libboost-devel Boost CONFIG COMPONENTS context)
weft_find(libfmt-dev fmt fmt CONFIG)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  # <fmt/core.h> is far lighter than <fmt/format.h> in older versions, and lacks `format` in these.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
weft_find(libhwy-dev libhwy hwy CONFIG)
weft_find(nlohmann-json3-dev nlohmann_json nlohmann_json CONFIG)
weft_find(libtbb-dev tbb-devel TBB CONFIG)
find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
weft_expect(WEFT_DLPACK_INCLUDE_DIR libdlpack-dev dlpack)
find_path(WEFT_XXHASH_INCLUDE_DIR xxhash.h)
weft_expect(WEFT_XXHASH_INCLUDE_DIR libxxhash-dev xxhash)
find_library(WEFT_XXHASH_LIBRARY xxhash)
weft_expect(WEFT_XXHASH_LIBRARY libxxhash-dev xxhash)

if(WEFT_WITH_OPENCL)
  find_path(WEFT_OPENCL_INCLUDE_DIR CL/cl.h)
  weft_expect(WEFT_OPENCL_INCLUDE_DIR opencl-c-headers opencl-headers)
endif()
if(WEFT_WITH_VULKAN)
  find_path(WEFT_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
  weft_expect(WEFT_VULKAN_INCLUDE_DIR libvulkan-dev libvulkan-headers)
  # Reading glslang's package is an error unless these two are there.
  weft_find(spirv-tools spirv-tools SPIRV-Tools-opt CONFIG)
  find_program(WEFT_GLSLANG NAMES glslangValidator glslang)
  weft_expect(WEFT_GLSLANG glslang-tools glslang)
  if(SPIRV-Tools-opt_FOUND AND WEFT_GLSLANG)
    find_package(glslang CONFIG QUIET)
  endif()
  weft_expect(glslang_FOUND glslang-dev glslang)
endif()

set(weft_components "")
weft_find_for(window libglfw3-dev glfw glfw3 3.3 CONFIG)
set(MPI_CXX_SKIP_MPICXX ON)
weft_find_for(mpi libopenmpi-dev openmpi MPI COMPONENTS CXX)

# The `weft` command, and the programs that are not installed.
weft_find(libcli11-dev cli11 CLI11 CONFIG)
if(WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS OR WEFT_BUILD_TESTS)
  weft_find(libglm-dev glm glm CONFIG)
endif()
if(WEFT_BUILD_TESTS)
  weft_find(libeigen3-dev eigen Eigen3 CONFIG)
  weft_find(libgmock-dev gmock GTest CONFIG)
  weft_find(libprotobuf-dev libprotobuf Protobuf)
  weft_find(python3 python Python3 3.10)
  find_library(WEFT_ONNX_PROTO_LIBRARY onnx_proto)
  weft_expect(WEFT_ONNX_PROTO_LIBRARY libonnx-dev onnx)
endif()

if(missing)
  foreach(names missing debian_packages conda_packages)
    list(REMOVE_DUPLICATES ${names})
    list(JOIN ${names} " " ${names})
  endforeach()
  message(FATAL_ERROR "Weft could not find: ${missing}\n"
    "  Debian:       apt install ${debian_packages}\n"
    "  conda-forge:  conda install -c conda-forge ${conda_packages}")
endif()
