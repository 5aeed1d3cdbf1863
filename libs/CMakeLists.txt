# Only what the headers mark with WEFT_API is exported.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# weft_add_library(<name> [KERNELS] [<private library>...])
#
# Builds the folder <name> into weft::<name>. Like a user's library, it can't include src/.
function(weft_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg KERNELS "" "")
  set(target weft_${name})
  weft_find_sources(sources ${name})
  weft_add_shared_library(${target} ${name} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map ${sources})
  set_target_properties(${target} PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC weft::core PRIVATE fmt::fmt ${arg_UNPARSED_ARGUMENTS})
  if(arg_KERNELS)
    weft_add_kernels(${target})
    # These kernels check their users' data themselves.
    target_compile_definitions(${target} PRIVATE WEFT_UNCHECKED)
  endif()
endfunction()

weft_add_library(image KERNELS ${CMAKE_DL_LIBS})
weft_add_library(nn KERNELS)
weft_add_library(ray KERNELS)
if(NOT WEFT_SANITIZE)
  # At -O3 g++ copies each loop for every dtype. It also jams a filter's loop over a window into the
  # loop over neighbouring pixels, which then stays scalar.
  target_compile_options(weft_image PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(weft_nn PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
# A convolution fuses with the expressions around it, for which there is no public interface.
set_source_files_properties(nn/convolution.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${weft_SOURCE_DIR}/src)

add_library(weft_all INTERFACE)
add_library(weft::weft ALIAS weft_all)
target_link_libraries(weft_all INTERFACE weft::image weft::nn weft::ray weft::core)

# The optional components. Only the programs that link them need GLFW or an MPI to start.
if(window IN_LIST weft_components)
  weft_add_library(window glfw)
  target_link_libraries(weft_window INTERFACE weft::weft)
endif()
if(mpi IN_LIST weft_components)
  weft_add_library(mpi ${CMAKE_DL_LIBS})
  target_link_libraries(weft_mpi PUBLIC MPI::MPI_CXX INTERFACE weft::weft)
endif()
