# Writes the source file for weft_embed: cmake -DNAME=... -DINPUT=... -DOUTPUT=... -P Embed.cmake
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "#include \"embedded/${NAME}.hpp\"
std::string_view weft::detail::embedded::${NAME}() {
    alignas(16) static constexpr char bytes[] = \"${escaped}\";
    return {bytes, sizeof(bytes) - 1};
}
")
