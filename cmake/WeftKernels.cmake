# Defines weft_add_kernels. This file is installed with the package.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

# weft_add_kernels(<target>)
#
# Lets the C++ sources of <target> launch kernels. For each source, weftc compiles the kernels it
# launches into a table that is linked into the target. Sources and flags may still be added after
# the call.
function(weft_add_kernels target)
  if(NOT ARGC EQUAL 1 OR NOT TARGET "${target}")
    message(FATAL_ERROR "weft_add_kernels: expected one target, got '${ARGV}'")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(imported ${target} IMPORTED)
  get_target_property(aliased ${target} ALIASED_TARGET)
  if(imported OR aliased OR type MATCHES "INTERFACE_LIBRARY|UTILITY")
    message(FATAL_ERROR
      "weft_add_kernels: '${target}' compiles no sources; name the executable or library that does")
  endif()
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    message(FATAL_ERROR "weft_add_kernels: needs g++ or clang++, got '${CMAKE_CXX_COMPILER_ID}'")
  endif()
  if(NOT CMAKE_GENERATOR MATCHES "Make|Ninja")
    message(FATAL_ERROR "weft_add_kernels: needs Make or Ninja, got '${CMAKE_GENERATOR}'")
  endif()

  # weftc must see a source exactly as the host compiler does. No set of properties holds all of a
  # source's flags, but the compilation database does.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)

  # An imported weft::weftc is known only in and below the folder that found the package.
  if(NOT TARGET weft::weftc)
    message(FATAL_ERROR "weft_add_kernels: call find_package(weft) in this folder or above it")
  endif()
  get_target_property(weftc weft::weftc ALIASED_TARGET)
  if(NOT weftc)
    get_target_property(weftc weft::weftc LOCATION)
  endif()
  set_target_properties(${target} PROPERTIES WEFT_WEFTC "${weftc}")

  # Rules are best made in the target's own folder, and its parents may add sources after that.
  foreach(folder "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}")
    cmake_language(EVAL CODE
      "cmake_language(DEFER DIRECTORY [==[${folder}]==] CALL _weft_finish_target ${target})")
  endforeach()
endfunction()

function(_weft_finish_target target)
  get_target_property(home ${target} SOURCE_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  get_property(finished TARGET ${target} PROPERTY WEFT_FINISHED_SOURCES)

  set(launching "")
  set(generated_headers "")
  foreach(entry IN LISTS sources)
    set(condition 1)
    if(entry MATCHES "^\\$<(\\$<.+>|0|1|BUILD_INTERFACE):([^<>]+)>$")
      set(entry "${CMAKE_MATCH_2}")
      string(REPLACE BUILD_INTERFACE 1 condition "${CMAKE_MATCH_1}")
    elseif(entry MATCHES "\\$<|>$")
      continue()
    endif()
    _weft_locate_source(source ${target} "${entry}")
    get_property(language SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY LANGUAGE)
    get_property(header SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY HEADER_FILE_ONLY)
    get_property(generated SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY GENERATED)
    if(source IN_LIST finished)
      continue()
    elseif(language STREQUAL "CXX" AND NOT header)
      list(APPEND finished "${source}")
      list(APPEND launching "${source}")
      string(MD5 key "${source}")
      set(condition_${key} "${condition}")
    elseif(generated AND (header OR NOT language))
      list(APPEND generated_headers "$<${condition}:${source}>")
    endif()
  endforeach()

  # A rule is known only in its own folder, so other folders reach these through a target.
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    set(generated_headers "")
  elseif(generated_headers AND NOT TARGET ${target}_weft_headers)
    add_custom_target(${target}_weft_headers DEPENDS ${generated_headers})
    add_dependencies(${target} ${target}_weft_headers)
    _weft_copy_dependencies(${target}_weft_headers ${target})
  endif()
  if(NOT launching)
    return()
  endif()

  _weft_unprecompile_weft(${target} ${launching})
  set(tables "")
  foreach(source IN LISTS launching)
    string(MD5 key "${source}")
    _weft_add_table(table ${target} "${source}" ${generated_headers})
    list(APPEND finished "${table}")
    list(APPEND tables "$<${condition_${key}}:${table}>")
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY SOURCES ${tables})
  set_property(TARGET ${target} PROPERTY WEFT_FINISHED_SOURCES ${finished})
  _weft_add_host_flags(${target})

  # Likewise, the target itself does not see the rules just made in another folder.
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    list(LENGTH finished serial)
    set(driver ${target}_weft_kernels_${serial})
    add_custom_target(${driver} DEPENDS ${tables})
    _weft_copy_dependencies(${driver} ${target})
    add_dependencies(${target} ${driver})
  endif()
endfunction()

function(_weft_copy_dependencies helper target)
  get_property(manual TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  get_property(linked TARGET ${target} PROPERTY LINK_LIBRARIES)
  foreach(dependency IN LISTS manual linked)
    if(TARGET "${dependency}" AND NOT dependency STREQUAL helper)
      add_dependencies(${helper} ${dependency})
    endif()
  endforeach()
endfunction()

# As in CMake itself, a relative path is tried in the source folder and then in the build folder.
function(_weft_locate_source result target path)
  get_target_property(base ${target} SOURCE_DIR)
  if(NOT EXISTS "${base}/${path}")
    get_target_property(base ${target} BINARY_DIR)
  endif()
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${base}" NORMALIZE)
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# Adds the rules that turn `source` into the file that defines its table, and returns that file.
# Further arguments are files that must exist first.
function(_weft_add_table result target source)
  string(MD5 hash "${target} ${source}")
  string(SUBSTRING ${hash} 0 16 hash)
  cmake_path(GET source FILENAME name)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/weft_kernels/${target}")
  set(stem "${folder}/${name}.${hash}")
  # The symbol also picks the source's entry in the database, which lists every configuration.
  set(symbol "$<MAKE_C_IDENTIFIER:weft_kernels_${hash}_$<CONFIG>>")

  # A source's properties are shared by all targets of a folder.
  set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_DEFINITIONS
    "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:WEFT_KERNEL_TABLE=${symbol}>")

  # CMake writes the database anew whenever it configures. So the table depends on a copy of this
  # source's flags instead, which weftc touches only when they have changed.
  get_target_property(weftc ${target} WEFT_WEFTC)
  set(database "${CMAKE_BINARY_DIR}/compile_commands.json")
  set(command "${weftc}" --compile-commands "${database}" --symbol "${symbol}")
  add_custom_command(OUTPUT "${stem}.flags"
    COMMAND ${command} --flags-only --output "${stem}.flags" "${source}"
    DEPENDS "${weftc}" "${database}"
    COMMENT "Checking the flags of ${name}"
    VERBATIM)

  get_property(prerequisites SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY OBJECT_DEPENDS)
  # Given CXX="ccache g++", CMake takes the first word for the compiler.
  separate_arguments(compiler UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
  list(TRANSFORM compiler PREPEND --host-compiler=)
  add_custom_command(OUTPUT "${stem}.cpp"
    COMMAND ${command} --host-compiler "${CMAKE_CXX_COMPILER}" ${compiler}
      --output "${stem}.cpp" --depfile "${stem}.d" "${source}"
    DEPENDS "${weftc}" "${source}" "${stem}.flags" ${prerequisites} ${ARGN}
    DEPFILE "${stem}.d"
    COMMENT "Compiling the kernels of ${name}"
    VERBATIM)
  # The table holds the cpu device's code, which is optimised in every build type, and which nobody
  # debugs.
  set_source_files_properties("${stem}.cpp" TARGET_DIRECTORY ${target} PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-math-errno;-g0;-w"
    GENERATED ON SKIP_LINTING ON SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  set(${result} "${stem}.cpp" PARENT_SCOPE)
endfunction()

# Weft's headers name the table of the source that includes them, so sources can't share one
# precompiled copy. Those among the target's precompiled headers are included as text instead.
function(_weft_unprecompile_weft target)
  get_property(headers TARGET ${target} PROPERTY PRECOMPILE_HEADERS)
  list(FILTER headers INCLUDE REGEX "^<weft/")
  set_property(TARGET ${target} APPEND PROPERTY WEFT_TEXT_HEADERS ${headers})
  get_property(headers TARGET ${target} PROPERTY WEFT_TEXT_HEADERS)
  if(NOT headers)
    return()
  endif()
  get_property(others TARGET ${target} PROPERTY PRECOMPILE_HEADERS)
  list(REMOVE_ITEM others ${headers})
  set_property(TARGET ${target} PROPERTY PRECOMPILE_HEADERS ${others})
  list(TRANSFORM headers REPLACE "^<(.*)>$" "-include;\\1")
  set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
    "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${headers}>")
endfunction()

function(_weft_add_host_flags target)
  # A library's direct call of a kernel, as for a debugger, must not reach another's of that name.
  if(NOT CMAKE_CXX_FLAGS MATCHES "semantic-interposition")
    target_compile_options(${target} BEFORE PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")
  endif()
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # This only makes clang number internal lambdas in source order, which pairing kernels needs.
    target_compile_options(${target} BEFORE PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fsycl-is-host -USYCL_LANGUAGE_VERSION>")
  endif()
endfunction()
