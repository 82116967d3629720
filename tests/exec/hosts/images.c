// Reads and writes random images in every format that the device has.
//
//   images record FILE     keeps the results
//   images compare FILE    compares them with those that another device has kept
//
// It keeps clear of five things in which PoCL 3.1 departs from the specification. Each is marked.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(error) check(error, __LINE__)
enum { POINTS = 64, WIDTH = 8, HEIGHT = 5, DEPTH = 3, BYTES = WIDTH * HEIGHT * DEPTH * 16 };

static const char *SOURCE =
    "#define READ(shape, kind, T, parts) kernel void read_##shape##_##kind(read_only image##shape##_t image, \\\n"
    "    sampler_t sampler, global float4 *at, global T *out) { \\\n"
    "  int i = get_global_id(0); out[i] = read_image##kind(image, sampler, at[i].parts); }\n"
    "#define WRITE(kind, T) kernel void write_##kind(write_only image2d_t image, global T *in) { \\\n"
    "  int i = get_global_id(0); write_image##kind(image, (int2)(i % 8, i / 8), in[i]); }\n"
    "READ(1d, f, float4, x) READ(1d_array, f, float4, xy) READ(2d_array, f, float4, xyzw) READ(3d, f, float4, xyzw)\n"
    "READ(2d, f, float4, xy) READ(2d, i, int4, xy) READ(2d, ui, uint4, xy)\n"
    "WRITE(f, float4) WRITE(i, int4) WRITE(ui, uint4)\n";

static const struct Shape {
    const char *name;
    cl_mem_object_type type;
    int axes;
    size_t extent[3];
} SHAPES[] = {
    {"2d", CL_MEM_OBJECT_IMAGE2D, 2, {WIDTH, HEIGHT, 1}},
    {"1d", CL_MEM_OBJECT_IMAGE1D, 1, {WIDTH, 1, 1}},
    {"1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, {WIDTH, DEPTH, 1}},
    {"2d_array", CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, {WIDTH, HEIGHT, DEPTH}},
    {"3d", CL_MEM_OBJECT_IMAGE3D, 3, {WIDTH, HEIGHT, DEPTH}},
};

typedef union {
    float floats[BYTES / 4];
    unsigned words[BYTES / 4];
    unsigned short halves[BYTES / 2];
} Data;

typedef struct {
    char name[64];
    Data data;
} Record;

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static FILE *recording;
static Record *records;
static size_t record_count;
static int compared, failures;
static unsigned state;

static void check(cl_int error, int line) {
    if (error == CL_SUCCESS) return;
    printf("error %d in line %d\n", error, line);
    exit(2);
}

static unsigned random_word(void) {
    state = state * 1664525 + 1013904223;
    return (state ^ state >> 15) * 2654435761u;
}

static float between(float low, float high) { return low + (high - low) * (random_word() >> 8) / 0x1p24f; }

// With no tolerance the bits must be the same.
static void result(const Record *own, float tolerance) {
    if (recording) fwrite(own, sizeof *own, 1, recording);
    for (const Record *other = records; other < records + record_count; other++) {
        if (strcmp(other->name, own->name)) continue;
        compared++;
        for (int i = 0; i < BYTES / 4; i++) {
            if (own->data.words[i] == other->data.words[i]) continue;
            if (tolerance > 0 && fabsf(own->data.floats[i] - other->data.floats[i]) <= tolerance) continue;
            printf("%s: word %d is %#x, not %#x\n", own->name, i, own->data.words[i], other->data.words[i]);
            failures++;
            break;
        }
    }
}

static const char *kind_of(cl_image_format format) {
    cl_channel_type type = format.image_channel_data_type;
    if (type >= CL_SIGNED_INT8 && type <= CL_SIGNED_INT32) return "i";
    return type >= CL_UNSIGNED_INT8 && type <= CL_UNSIGNED_INT32 ? "ui" : "f";
}

static cl_mem new_image(cl_image_format format, const struct Shape *shape) {
    Data texels;
    for (int i = 0; i < BYTES / 4; i++) {
        texels.words[i] = random_word();
        if (format.image_channel_data_type == CL_FLOAT) texels.floats[i] = between(-1, 1);
        if (format.image_channel_data_type == CL_HALF_FLOAT) texels.words[i] = (texels.words[i] & 0x8bff8bff) | 0x30003000;
    }
    cl_image_desc description = {shape->type, WIDTH, HEIGHT, DEPTH, DEPTH};
    cl_int error;
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, &texels, &error);
    CHECK(error);
    return image;
}

static cl_mem new_buffer(Data *data) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof *data, data, NULL); }

static void run(const char *name, size_t items, int count, void **arguments) {
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    CHECK(error);
    for (int i = 0; i < count; i++) CHECK(clSetKernelArg(kernel, i, sizeof(void *), &arguments[i]));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    CHECK(clFinish(queue));
    clReleaseKernel(kernel);
}

static void read_through(cl_mem image, cl_image_format format, const char *subject, const struct Shape *shape,
                         cl_bool normalised, cl_addressing_mode mode, cl_filter_mode filter) {
    const char *kind = kind_of(format);
    Record record = {0};
    Data places = {0};
    // Clear of the edges between texels and between layers, where precision decides.
    for (int i = 0; i < 4 * POINTS; i++) {
        int axis = i % 4, size = shape->extent[axis % 3];
        float place = mode == CL_ADDRESS_NONE ? between(1, size - 1) : between(-1.5f * size, 2.5f * size);
        place = floorf(place) + between(0.02f, 0.48f) + (random_word() >> 31) / 2.0f;
        places.floats[i] = normalised && axis < shape->axes ? place / size : place;
        // PoCL scales a layer's number as if it were normalised.
        if (normalised && axis == shape->axes) places.floats[i] = 0;
    }
    cl_mem at = new_buffer(&places), out = new_buffer(&record.data);
    cl_sampler sampler = clCreateSampler(context, normalised, mode, filter, NULL);
    char kernel[32];
    sprintf(kernel, "read_%s_%s", shape->name, kind);
    run(kernel, POINTS, 4, (void *[]){image, sampler, at, out});
    CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, BYTES, &record.data, 0, NULL, NULL));
    // Where a format has no alpha, PoCL gives 0 for that of the border and of integers, and not 1.
    if ((mode == CL_ADDRESS_CLAMP || *kind != 'f') && format.image_channel_order == CL_R)
        for (int i = 0; i < POINTS; i++) record.data.words[4 * i + 3] = 0;
    sprintf(record.name, "%s, sampler %d %x %x", subject, normalised, mode, filter);
    // A weight is off by half a 256th at most, and texels are at most 2 apart.
    result(&record, *kind != 'f' ? 0 : 1e-6f + (filter == CL_FILTER_LINEAR ? shape->axes / 256.0f : 0));
    clReleaseSampler(sampler), clReleaseMemObject(at), clReleaseMemObject(out);
}

static void read_back(cl_mem image, const char *subject, const char *step, const struct Shape *shape) {
    Record record = {0};
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[3]){0}, shape->extent, 0, 0, &record.data, 0, NULL, NULL));
    sprintf(record.name, "%s, %s", subject, step);
    result(&record, 0);
}

// Some are beyond every format's range. A half holds each float exactly.
static Data colours(cl_image_format format) {
    const char *kind = kind_of(format);
    Data data;
    for (int i = 0; i < BYTES / 4; i++) {
        data.words[i] = *kind == 'i' ? (unsigned)((int)random_word() >> i % 31) : random_word() >> i % 31;
        if (*kind == 'f') data.floats[i] = (2 * (int)between(-640, 640) + 1) / 1024.0f;
        // Two codes stand for -1, and either may be stored for what lies below it.
        if (format.image_channel_data_type <= CL_SNORM_INT16) data.floats[i] = fmaxf(data.floats[i], -1);
    }
    return data;
}

static void transfer(cl_mem image, cl_image_format format, const char *subject, const struct Shape *shape) {
    const size_t *extent = shape->extent, zero[3] = {0};
    size_t origin[3] = {2, extent[1] > 1, extent[2] > 1}, region[3] = {3, extent[1] - origin[1], extent[2] - origin[2]};
    Data data = colours(format);
    // PoCL's fill truncates where it should round, so these are the same either way.
    if (format.image_channel_data_type <= CL_UNORM_INT16) {
        float steps = (float[]){127, 32767, 255, 65535}[format.image_channel_data_type - CL_SNORM_INT8];
        for (int i = 0; i < 4; i++)
            data.floats[i] = (truncf(data.floats[i] * 0.99f * steps) + copysignf(0.25f, data.floats[i])) / steps;
    }
    cl_mem other = new_image(format, shape), buffer = new_buffer(&data);
    CHECK(clEnqueueFillImage(queue, image, &data, origin, region, 0, NULL, NULL));
    read_back(image, subject, "filled", shape);
    CHECK(clEnqueueCopyImage(queue, other, image, origin, zero, region, 0, NULL, NULL));
    CHECK(clEnqueueCopyImageToBuffer(queue, other, buffer, zero, region, 32, 0, NULL, NULL));
    origin[0] = 5;
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, image, 16, origin, region, 0, NULL, NULL));
    read_back(image, subject, "copied", shape);

    size_t row, slice;
    cl_int error;
    char *mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin, region, &row, &slice, 0, NULL, NULL, &error);
    CHECK(error);
    mapped[(region[1] - 1) * (shape->axes == 1 ? slice : row) + (region[2] - 1) * slice] ^= mapped[1];
    CHECK(clEnqueueUnmapMemObject(queue, image, mapped, 0, NULL, NULL));
    read_back(image, subject, "mapped", shape);
    clReleaseMemObject(other), clReleaseMemObject(buffer);
}

static void try_format(cl_image_format format, const struct Shape *shape) {
    // PoCL lists halves with one channel, but neither reads nor writes them.
    if (format.image_channel_data_type == CL_HALF_FLOAT && format.image_channel_order <= CL_A) return;
    const char *kind = kind_of(format);
    char subject[32], kernel[32];
    sprintf(subject, "%s %x %x", shape->name, format.image_channel_order, format.image_channel_data_type);
    state = (format.image_channel_order << 16 | format.image_channel_data_type) * shape->type;
    cl_mem image = new_image(format, shape);
    for (cl_addressing_mode mode = CL_ADDRESS_NONE; mode <= CL_ADDRESS_MIRRORED_REPEAT; mode++)
        for (cl_bool normalised = mode >= CL_ADDRESS_REPEAT; normalised <= CL_TRUE; normalised++)
            for (cl_filter_mode filter = CL_FILTER_NEAREST; filter <= CL_FILTER_NEAREST + (*kind == 'f'); filter++)
                read_through(image, format, subject, shape, normalised, mode, filter);
    if (shape == SHAPES) {
        Data data = colours(format);
        cl_mem in = new_buffer(&data);
        sprintf(kernel, "write_%s", kind);
        run(kernel, WIDTH * HEIGHT, 2, (void *[]){image, in});
        read_back(image, subject, "written", shape);
        clReleaseMemObject(in);
    }
    transfer(image, format, subject, shape);
    clReleaseMemObject(image);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    if (!strcmp(argv[1], "record")) {
        recording = fopen(argv[2], "wb");
    } else {
        enum { MOST = 8192 };
        records = malloc(MOST * sizeof *records);
        record_count = fread(records, sizeof *records, MOST, fopen(argv[2], "rb"));
    }
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));

    cl_image_format formats[256];
    cl_uint count;
    CHECK(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 256, formats, &count));
    for (cl_uint i = 0; i < count; i++) try_format(formats[i], SHAPES);
    for (int shape = 1; shape < 5; shape++) {
        try_format((cl_image_format){CL_RGBA, CL_UNORM_INT8}, SHAPES + shape);
        try_format((cl_image_format){CL_RGBA, CL_FLOAT}, SHAPES + shape);
    }
    printf("%u formats, %d results compared, %d differ\n", count, compared, failures);
    return failures > 0;
}
