# Writes the flags with which the host compiler builds one source, one to a line, for weftc.
# OUTPUT keeps its date unless they changed, so that reconfiguring recompiles no kernels.
#
#   cmake -DDATABASE=<compile_commands.json> -DSYMBOL=<table> -DOUTPUT=<file> -P <this file>
cmake_policy(VERSION 3.25)

# Parsing only the one line keeps this quick in a project of thousands of sources.
file(READ "${DATABASE}" database)
string(FIND "${database}" " -DWEFT_KERNEL_TABLE=${SYMBOL} " position)
if(position EQUAL -1)
  message(FATAL_ERROR "weft_add_kernels: no command in ${DATABASE} defines ${SYMBOL}. Was the "
    "target's EXPORT_COMPILE_COMMANDS or the source's COMPILE_DEFINITIONS overwritten?")
endif()
string(SUBSTRING "${database}" 0 ${position} before)
string(FIND "${before}" "\n" start REVERSE)
math(EXPR start "${start} + 1")
string(SUBSTRING "${database}" ${start} -1 rest)
string(FIND "${rest}" ",\n" length)
string(SUBSTRING "${rest}" 0 ${length} line)
string(JSON command GET "{${line}}" command)

# CMake leaves its escape for the build tool in the database.
string(REPLACE "\\$$" "\\$" command "${command}")

# A CMake list gives these characters a meaning, so control characters stand in for them.
string(ASCII 1 semicolon)
string(ASCII 2 open)
string(ASCII 3 close)
string(ASCII 4 backslash)
string(REPLACE ";" "${semicolon}" command "${command}")
string(REPLACE "[" "${open}" command "${command}")
string(REPLACE "]" "${close}" command "${command}")
string(REPLACE "\\\\" "${backslash}" command "${command}")

# The command reads: compiler, flags, -o object -c source.
separate_arguments(words UNIX_COMMAND "${command}")
list(POP_FRONT words)
list(POP_BACK words source compile_only object output_option)
list(JOIN words "\n" flags)

string(REPLACE "${semicolon}" ";" flags "${flags}")
string(REPLACE "${open}" "[" flags "${flags}")
string(REPLACE "${close}" "]" flags "${flags}")
string(REPLACE "${backslash}" "\\" flags "${flags}")

function(write_if_changed file text)
  file(WRITE "${file}.new" "${text}")
  file(COPY_FILE "${file}.new" "${file}" ONLY_IF_DIFFERENT)
  file(REMOVE "${file}.new")
endfunction()

# A precompiled header is read as text. It is named through a second header, or clang would pick
# up the host compiler's binary form that lies beside it.
string(REGEX REPLACE "-Xclang\n-include-pch\n-Xclang\n[^\n]+\n-Xclang\n-include\n-Xclang\n"
  "-include\n" flags "${flags}")
if(flags MATCHES "-include\n([^\n]+/cmake_pch\\.hxx)")
  write_if_changed("${OUTPUT}.hpp" "#include \"${CMAKE_MATCH_1}\"\n")
  string(REPLACE "${CMAKE_MATCH_1}" "${OUTPUT}.hpp" flags "${flags}")
endif()

write_if_changed("${OUTPUT}" "${flags}\n")
