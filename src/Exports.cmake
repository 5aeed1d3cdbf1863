# Writes the version script of libweft.so. It exports the public names of namespace weft, and those
# of weft::detail that an installed header calls. Every other symbol is hidden.
#
# The linker does this, and not -fvisibility=hidden, so that the same objects can be linked again
# for the tests of hidden parts. tests/package/check_exports.py finds a name that no header has.
set(detail_names
  ArgumentPlace Buffer Handle RunningSums Sums add_table address_in_kernel allocate_pinned
  ample_capacity apply_binary apply_in_place array_of_field array_to_fill await_pinned bind_array
  bind_bytes bind_elements bind_view bytes_until call_foreign_code change_at_once check_apart
  check_fresh check_index check_lengths check_part check_same_device check_same_length check_single
  checked_bytes checked_sum conform convolve_by_implicit_gemm convolve_lines copy
  copy_field copy_pinned count_evenly current_exception_type dense_range describe_memory device_of
  download exchange_in_tile field_like fill fill_field is_pinned_idle lending make_cell make_field
  native_of open_recordings print_to_string radix_sort read_cell read_whole_file refuse_axis
  refuse_bound refuse_index_type refuse_largest_size refuse_narrowing refuse_range_size refuse_rank
  refuse_spoilt refuse_unfitting remove_table replace_file sample_cell slice_field submit
  throw_negative_extent throw_space_overflow tile_memory_at upload whole_seed write_cell)

# A mangled name spells each part with its length. These match all of weft but `6detail`.
set(prefixes "[^6]" "6[^d]" "6d[^e]")
foreach(name IN LISTS detail_names)
  string(LENGTH ${name} length)
  list(APPEND prefixes 6detail${length}${name})
endforeach()
# Each stands for functions and variables, const members, and a class's type information.
list(TRANSFORM prefixes REPLACE ".+" "_ZN4weft\\0* _ZNK4weft\\0* _ZT[ISV]N4weft\\0*")
string(REGEX REPLACE "[; ]" ";\n" patterns "${prefixes}")
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: weft_intrinsic_*;\n@patterns@;\nlocal: *; };\n" @ONLY)
