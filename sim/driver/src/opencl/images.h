// The image functions of OpenCL C 1.2, as LLVM's image intrinsics. Each is renamed by a macro, so
// that neither clang's declaration of it nor libclc's definition is used.

// OpenCL C 1.1 has no `static`.
#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable
#define __IMAGE_FUNCTION static inline __attribute__((overloadable, always_inline))
#define __WORDS(object) __builtin_astype(object, __constant int *)
#define __IMAGE(image) (*(__constant int8 *)__WORDS(image))
#define __SAMPLER(sampler) (*(__constant int4 *)__WORDS(sampler))

static __constant int4 __samplers[] = {__SAMPLERS};

// clang calls this for a sampler that is a constant.
__attribute__((weak, always_inline)) __constant int4 *__translate_sampler_initializer(int bits) {
    return &__samplers[bits];
}

#define __OF_1(T) T
#define __OF_2(T) T, T
#define __OF_3(T) T, T, T
#define __PARTS_1(at) at
#define __PARTS_2(at) at.x, at.y
#define __PARTS_3(at) at.x, at.y, at.z

#define __INTRINSICS(shape, n)                                                                     \
    float4 __sample_##shape(int, __OF_##n(float), int8, int4, bool, int, int)                      \
        __asm("llvm.amdgcn.image.sample.lz." #shape ".v4f32.f32");                                 \
    float4 __load_##shape(int, __OF_##n(int), int8, int, int)                                      \
        __asm("llvm.amdgcn.image.load." #shape ".v4f32.i32");                                      \
    void __store_##shape(float4, int, __OF_##n(int), int8, int, int)                               \
        __asm("llvm.amdgcn.image.store." #shape ".v4f32.i32");                                     \
    float4 __size_##shape(int, int, int8, int, int)                                                \
        __asm("llvm.amdgcn.image.getresinfo." #shape ".v4f32.i32");

__INTRINSICS(1d, 1)
__INTRINSICS(1darray, 2)
__INTRINSICS(2d, 2)
__INTRINSICS(2darray, 3)
__INTRINSICS(3d, 3)

// `v` is the length of the coordinates' vector, and `n` says how many of them count.
#define __ACCESSES(kind, T, type, shape, v, n)                                                     \
    __IMAGE_FUNCTION T __read_image##kind(read_only type image, sampler_t how, float##v at) {      \
        return as_##T(__sample_##shape(15, __PARTS_##n(at), __IMAGE(image), __SAMPLER(how), 0, 0, 0)); \
    }                                                                                              \
    __IMAGE_FUNCTION T __read_image##kind(read_only type image, sampler_t how, int##v at) {        \
        return __read_image##kind(image, how, convert_float##v(at));                               \
    }                                                                                              \
    __IMAGE_FUNCTION T __read_image##kind(read_only type image, int##v at) {                       \
        return as_##T(__load_##shape(15, __PARTS_##n(at), __IMAGE(image), 0, 0));                  \
    }                                                                                              \
    __IMAGE_FUNCTION void __write_image##kind(write_only type image, int##v at, T value) {         \
        __store_##shape(as_float4(value), 15, __PARTS_##n(at), __IMAGE(image), 0, 0);              \
    }

#define __QUERIES(type, shape, layers)                                                             \
    __IMAGE_FUNCTION int4 __image_size(type image) {                                               \
        return as_int4(__size_##shape(15, 0, __IMAGE(image), 0, 0));                               \
    }                                                                                              \
    __IMAGE_FUNCTION size_t __get_image_array_size(type image) { return __image_size(image).layers; } \
    __IMAGE_FUNCTION int __get_image_word(type image, int index) { return __WORDS(image)[index]; }

#define __TYPE(type, shape, v, n, layers)                                                          \
    __ACCESSES(f, float4, type, shape, v, n)                                                       \
    __ACCESSES(i, int4, type, shape, v, n)                                                         \
    __ACCESSES(ui, uint4, type, shape, v, n)                                                       \
    __QUERIES(read_only type, shape, layers)                                                       \
    __QUERIES(write_only type, shape, layers)

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
__TYPE(image1d_t, 1d, , 1, z)
__TYPE(image1d_buffer_t, 1d, , 1, z)
__TYPE(image1d_array_t, 1darray, 2, 2, y)
__TYPE(image2d_t, 2d, 2, 2, z)
__TYPE(image2d_array_t, 2darray, 4, 3, z)
__TYPE(image3d_t, 3d, 4, 3, z)

#define __DIMENSIONS(access)                                                                       \
    __IMAGE_FUNCTION int2 __get_image_dim(access image2d_t image) { return __image_size(image).xy; } \
    __IMAGE_FUNCTION int2 __get_image_dim(access image2d_array_t image) {                          \
        return __image_size(image).xy;                                                             \
    }                                                                                              \
    __IMAGE_FUNCTION int4 __get_image_dim(access image3d_t image) {                                \
        return (int4)(__image_size(image).xyz, 0);                                                 \
    }

__DIMENSIONS(read_only)
__DIMENSIONS(write_only)

#define read_imagef __read_imagef
#define read_imagei __read_imagei
#define read_imageui __read_imageui
#define write_imagef __write_imagef
#define write_imagei __write_imagei
#define write_imageui __write_imageui
#define get_image_dim __get_image_dim
#define get_image_array_size __get_image_array_size
#define get_image_width(image) (__image_size(image).x)
#define get_image_height(image) (__image_size(image).y)
#define get_image_depth(image) (__image_size(image).z)
#define get_image_channel_data_type(image) __get_image_word(image, 8)
#define get_image_channel_order(image) __get_image_word(image, 9)
