# The rules of `cmake --install`. Every path is relative, so the installed folder may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

set_target_properties(weft weftc weft_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(weftc weft_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})

install(TARGETS weft weftc EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weft_cli)
install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT weft NAMESPACE weft:: FILE WeftTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
  cmake/weft-config.cmake
  cmake/WeftKernels.cmake
  cmake/WeftSourceFlags.cmake
  ${weft_BINARY_DIR}/weft-config-version.cmake
  DESTINATION ${package_folder})
