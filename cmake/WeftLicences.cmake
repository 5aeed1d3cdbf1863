# Installs the licences of other projects' code in Weft's binaries. Each is taken from the package
# that the code came from, so that it is the licence of that very version.
include(GNUInstallDirs)
find_program(WEFT_DPKG_QUERY dpkg-query)
mark_as_advanced(WEFT_DPKG_QUERY)

# Debian's file only refers to the well-known licences, so their texts come along.
function(_weft_debian_licences result file)
  if(NOT WEFT_DPKG_QUERY)
    return()
  endif()
  execute_process(COMMAND ${WEFT_DPKG_QUERY} --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:, ]+" package "${owner}")
  set(copyright /usr/share/doc/${package}/copyright)
  if(package AND EXISTS ${copyright})
    file(STRINGS ${copyright} lines REGEX "/usr/share/common-licenses/")
    string(REGEX MATCHALL "/usr/share/common-licenses/[-A-Za-z0-9.]*[A-Za-z0-9]" texts "${lines}")
    set(${result} ${copyright} ${texts} PARENT_SCOPE)
  endif()
endfunction()

# Conda leaves licences in its cache of packages, to which the environment's record leads.
function(_weft_conda_licences result prefix file)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${prefix})
  file(GLOB records ${prefix}/conda-meta/*.json)
  foreach(record IN LISTS records)
    file(READ ${record} json)
    string(FIND "${json}" "\"${file}\"" position)
    if(position GREATER -1)
      string(JSON package ERROR_VARIABLE unknown GET "${json}" link source)
      file(GLOB texts ${package}/info/licenses/*)
      set(${result} ${texts} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# The licences of the package that owns `file`, or nothing.
function(_weft_find_licences result name file)
  file(REAL_PATH ${file} file)
  set(texts "")
  _weft_debian_licences(texts ${file})
  if(NOT texts AND file MATCHES "^(.+)/(include|lib|lib64|share)/")
    set(prefix ${CMAKE_MATCH_1})
    _weft_conda_licences(texts ${prefix} ${file})
    if(NOT texts)
      # Where Fedora and Arch keep them.
      file(GLOB texts ${prefix}/share/licenses/${name}/*)
    endif()
    if(NOT texts AND EXISTS ${prefix}/INSTALL_RECEIPT.json)
      # Homebrew gives each package a prefix of its own.
      file(GLOB texts ${prefix}/LICENSE* ${prefix}/COPYING*)
    endif()
  endif()
  set(${result} ${texts} PARENT_SCOPE)
endfunction()

# weft_install_licence(<name> <install component> <file of the dependency>)
#
# A licence that can't be found stops the installation, but not the build. The variable
# WEFT_LICENCE_<name> may list its files.
function(weft_install_licence name component file)
  string(TOUPPER WEFT_LICENCE_${name} variable)
  string(MAKE_C_IDENTIFIER ${variable} variable)
  set(texts ${${variable}})
  if(NOT texts)
    _weft_find_licences(texts ${name} "${file}")
  endif()
  if(NOT texts)
    install(CODE "message(FATAL_ERROR [[Weft holds code of ${name}, but the package of ${file} \
has no licence to install. Configure with -D${variable}=<its licence file>]])"
      COMPONENT ${component})
  endif()
  list(REMOVE_DUPLICATES texts)
  set(folder ${CMAKE_INSTALL_DOCDIR}/licences/${name})
  foreach(text IN LISTS texts)
    # A link would be installed as one, and lead nowhere.
    file(REAL_PATH ${text} text)
    if(IS_DIRECTORY ${text})
      install(DIRECTORY ${text} DESTINATION ${folder} COMPONENT ${component})
    else()
      install(FILES ${text} DESTINATION ${folder} COMPONENT ${component})
    endif()
  endforeach()
endfunction()

# The same for a dependency that is known by a header, and by the target that provides it.
function(weft_install_licence_of target name component header)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  find_file(found ${header} HINTS ${folders} NO_CACHE)
  if(NOT found)
    set(found ${header})
  endif()
  weft_install_licence(${name} ${component} ${found})
endfunction()
