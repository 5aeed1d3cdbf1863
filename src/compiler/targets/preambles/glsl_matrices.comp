// Cooperative matrices, from Khronos' SPV_KHR_cooperative_matrix and SPV_KHR_bfloat16. They are
// spelled in SPIR-V's own numbers, which works with a glslang that is older than those extensions.
// Such a glslang can't give a type as an operand, so `link_matrix_types` puts in the two that are
// needed: for the number of a `MatrixElement`, and for the matrix whose length is asked.
#pragma use_vulkan_memory_model

const u32 subgroup_scope = 3u;
const u32 first_use = 0u, second_use = 1u, sums_use = 2u;
const u32 side_8 = 8u, side_16 = 16u, side_32 = 32u;

#define MATRIX_EXTENSIONS "SPV_KHR_cooperative_matrix"
#define MATRIX(capability, extension, element, rows, columns, use)                           \
    spirv_type(extensions = ["SPV_KHR_cooperative_matrix", extension],                       \
               capabilities = [6022, capability], id = 4456, element, subgroup_scope, rows,  \
               columns, use)
#define MATRIX_f16(rows, columns, use) MATRIX(9, MATRIX_EXTENSIONS, 0, rows, columns, use)
#define MATRIX_bf16(rows, columns, use) MATRIX(5116, "SPV_KHR_bfloat16", 1, rows, columns, use)
#define MATRIX_f32(rows, columns, use) MATRIX(6022, MATRIX_EXTENSIONS, 2, rows, columns, use)
#define MATRIX_i8(rows, columns, use) MATRIX(39, MATRIX_EXTENSIONS, 4, rows, columns, use)
#define MATRIX_i32(rows, columns, use) MATRIX(6022, MATRIX_EXTENSIONS, 5, rows, columns, use)

#define SCALAR_f16 spirv_type(id = 22, 16)
#define SCALAR_bf16 spirv_type(id = 22, 16, 0)
#define SCALAR_f32 f32
#define SCALAR_i8 int8_t
#define SCALAR_i32 i32
#define BITS_f16 u16
#define BITS_bf16 u16
#define BITS_f32 u32
#define BITS_i8 u8
#define BITS_i32 u32

// `name` is a macro for the matrix's type, and `Word` that of the array from which it is loaded.
#define DECLARE_MATRIX(name, Scalar, Bits, Word)                                              \
    spirv_instruction(id = 124) Scalar from_bits_##name(Bits bits);                           \
    spirv_instruction(id = 124) Bits to_bits_##name(Scalar element);                          \
    spirv_instruction(id = 115) Scalar round_##name(f32 value);                               \
    spirv_instruction(id = 81) Scalar extract_##name(name##_t matrix, spirv_literal int index); \
    spirv_instruction(id = 82)                                                                \
        name##_t insert_##name(Scalar element, name##_t matrix, spirv_literal int index);     \
    spirv_instruction(id = 4460) u32 length_##name(name##_t matrix);                          \
    spirv_instruction(id = 4457) name##_t load_##name(spirv_by_reference Word start,          \
        int is_column_major, u32 pitch, spirv_literal int access, int scope);

// The access is MakePointerVisible and NonPrivatePointer.
#define cooperative_load(name, start, is_column_major, pitch) \
    load_##name(start, is_column_major, pitch, 48, gl_ScopeWorkgroup)
#define cooperative_set(name, matrix, index, bits) insert_##name(from_bits_##name(bits), matrix, index)
#define cooperative_round(name, matrix, index, bits) \
    insert_##name(round_##name(from_bits_f32(bits)), matrix, index)
#define cooperative_get(name, matrix, index) u32(to_bits_##name(extract_##name(matrix, index)))

// The last operand says which matrices have signed integers.
#define DECLARE_PRODUCT(element, capability)                                                     \
    spirv_instruction(capabilities = [capability], id = 4459) sums_##element##_t multiply_##element( \
        first_##element##_t a, second_##element##_t b, sums_##element##_t c, spirv_literal int signs);
