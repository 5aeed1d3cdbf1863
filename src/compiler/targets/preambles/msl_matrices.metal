// The IR's cooperative matrices, as Metal's simdgroup_matrix of 8 x 8.
#define BITS_f16(bits) as_type<half>(ushort(bits))
#define BITS_bf16(bits) as_type<bfloat>(ushort(bits))
#define BITS_f32(bits) as_type<float>(uint(bits))

#define DECLARE_PRODUCT(name, element)                                                           \
    typedef simdgroup_matrix<element, 8, 8> first_##name##_t;                                    \
    typedef simdgroup_matrix<element, 8, 8> second_##name##_t;                                   \
    typedef simdgroup_matrix<float, 8, 8> sums_##name##_t;                                       \
    typedef element first_##name##_element;                                                      \
    typedef element second_##name##_element;                                                     \
    static inline sums_##name##_t multiply_##name(first_##name##_t a, second_##name##_t b,       \
                                                  sums_##name##_t c, int) {                      \
        sums_##name##_t sums;                                                                    \
        simdgroup_multiply_accumulate(sums, a, b, c);                                            \
        return sums;                                                                             \
    }
DECLARE_PRODUCT(f16, half)
DECLARE_PRODUCT(bf16, bfloat)
DECLARE_PRODUCT(f32, float)

// The pitch counts 16 bytes.
template <typename T>
static inline simdgroup_matrix<T, 8, 8> load_matrix(const threadgroup T* first, u32 pitch,
                                                    bool is_column_major) {
    simdgroup_matrix<T, 8, 8> matrix;
    simdgroup_load(matrix, first, ulong(pitch * u32(16 / sizeof(T))), ulong2(0, 0), is_column_major);
    return matrix;
}

template <typename T>
static inline simdgroup_matrix<T, 8, 8> with_element(simdgroup_matrix<T, 8, 8> matrix, int index,
                                                     T value) {
    matrix.thread_elements()[index] = value;
    return matrix;
}

#define cooperative_load(type, place, is_column_major, pitch) \
    load_matrix((const threadgroup type##_element*)&place, pitch, is_column_major)
#define cooperative_set(type, matrix, index, value) with_element(matrix, index, value)
#define cooperative_get(type, matrix, index) as_type<uint>(float(matrix.thread_elements()[index]))
