# The rules of `cmake --install`. Every path is relative, so the installed folder may be moved.
#
# The install components are `runtime`, which is all that a finished program needs, `development`,
# and one for each optional library.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/WeftLicences.cmake)

# Kernels are compiled against the library's internals, which any minor version may change.
set(weft_abi_version ${weft_VERSION_MAJOR}.${weft_VERSION_MINOR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Installs some libraries, with the files that tell CMake and pkg-config of them under <name>.
function(weft_install_libraries name runtime development)
  set_target_properties(${ARGN} PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH ON VERSION ${weft_VERSION} SOVERSION ${weft_abi_version})
  # A program's own search path doesn't serve the libraries that these need.
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH ${origin})
  install(TARGETS ${ARGN} EXPORT ${name}
    LIBRARY COMPONENT ${runtime} NAMELINK_COMPONENT ${development}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name} NAMESPACE weft:: FILE ${name}-targets.cmake
    DESTINATION ${package_folder} COMPONENT ${development})
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${weft_BINARY_DIR}/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT ${development})
endfunction()

# The code that is linked statically, may be so, or comes from headers. The licences come first, so
# that no binary is installed without them.
weft_install_licence_of(fmt::fmt fmt runtime fmt/core.h)
weft_install_licence_of(hwy::hwy highway runtime hwy/highway.h)
weft_install_licence_of(nlohmann_json::nlohmann_json nlohmann-json runtime nlohmann/json.hpp)
weft_install_licence(dlpack runtime ${WEFT_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h)
weft_install_licence(libclc runtime ${WEFT_LIBCLC})
weft_install_licence(xxhash runtime ${WEFT_XXHASH_INCLUDE_DIR}/xxhash.h)
if(WEFT_WITH_OPENCL)
  weft_install_licence(opencl-headers runtime ${WEFT_OPENCL_INCLUDE_DIR}/CL/cl.h)
endif()
if(WEFT_WITH_VULKAN)
  weft_install_licence_of(glslang::glslang glslang runtime glslang/Public/ShaderLang.h)
  weft_install_licence_of(SPIRV-Tools-opt spirv-tools runtime spirv-tools/optimizer.hpp)
  weft_install_licence(spirv-headers runtime ${WEFT_SPIRV_INCLUDE_DIR}/spirv/unified1/spirv.hpp)
  weft_install_licence(vulkan-headers runtime ${WEFT_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h)
endif()
weft_install_licence_of(CLI11::CLI11 cli11 development CLI/CLI.hpp)
weft_install_licence(llvm development ${LLVM_INCLUDE_DIR}/llvm/IR/Module.h)
if(window IN_LIST weft_components)
  weft_install_licence_of(glfw glfw window GLFW/glfw3.h)
  if(NOT APPLE)
    weft_install_licence(opengl-headers window ${WEFT_GL_INCLUDE_DIR}/GL/glcorearb.h)
  endif()
endif()

set_target_properties(weft_all PROPERTIES EXPORT_NAME weft)
weft_install_libraries(weft runtime development weft weft_image weft_nn weft_ray weft_all)
foreach(component IN LISTS weft_components)
  weft_install_libraries(weft-${component} ${component} ${component} weft_${component})
endforeach()

set_target_properties(weftc weftc-llvm weft_cli PROPERTIES
  INSTALL_RPATH ${origin}/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS weftc EXPORT weft COMPONENT development)
install(TARGETS weftc-llvm weft_cli COMPONENT development)
install(DIRECTORY include/weft TYPE INCLUDE COMPONENT development)
install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT development)
install(DIRECTORY docs TYPE DOC COMPONENT development)

write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  cmake/weft-config.cmake
  cmake/WeftKernels.cmake
  ${weft_BINARY_DIR}/weft-config-version.cmake
  DESTINATION ${package_folder} COMPONENT development)
