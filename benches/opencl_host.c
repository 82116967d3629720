// Runs one kernel on the first OpenCL device, for engine.rs to compare with. Prints the processor
// seconds that the kernel took, and writes its first buffer to a file.
//
// Usage: opencl_host SOURCE KERNEL OUTPUT RUNS GRID_X GRID_Y GROUP_X GROUP_Y ARGUMENT...
// An argument is "u32=N" for a value, or "TYPE:N" or "TYPE:N=iota" for a buffer of N dwords.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SOURCE = 1, KERNEL, OUTPUT, RUNS, GRID_X, GRID_Y, GROUP_X, GROUP_Y, ARGUMENTS };

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "opencl_host: cannot %s\n", what);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static cl_kernel compile(cl_context context, const char *path, const char *name) {
  static char text[1 << 16];
  FILE *file = fopen(path, "r");
  require(file && fread(text, 1, sizeof text - 1, file), "read the source");
  fclose(file);
  const char *source = text;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  require(!clBuildProgram(program, 0, NULL, "", NULL, NULL), "build the source");
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  require(kernel != NULL, "find the kernel");
  return kernel;
}

// Sets one argument, and returns its buffer if it is one.
static cl_mem set_argument(cl_context context, cl_kernel kernel, int index, const char *spec) {
  cl_uint number = strtoul(spec + strlen("u32="), NULL, 10);
  if (!strchr(spec, ':')) {
    require(!clSetKernelArg(kernel, index, sizeof number, &number), "set a value");
    return NULL;
  }
  cl_uint *dwords = calloc(number, sizeof *dwords);
  require(dwords != NULL, "allocate a buffer");
  if (strstr(spec, "=iota"))
    for (cl_uint i = 0; i < number; i++)
      dwords[i] = i;
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, number * sizeof *dwords, dwords, NULL);
  free(dwords);
  require(!clSetKernelArg(kernel, index, sizeof buffer, &buffer), "set a buffer");
  return buffer;
}

static void save(cl_command_queue queue, cl_mem buffer, const char *path) {
  size_t size;
  require(!clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL), "size the result");
  void *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
  FILE *file = fopen(path, "wb");
  require(bytes && file && fwrite(bytes, size, 1, file) && !fclose(file), "write the result");
}

int main(int argc, char **argv) {
  require(argc > ARGUMENTS, "run without arguments");
  cl_platform_id platform;
  cl_device_id device;
  require(!clGetPlatformIDs(1, &platform, NULL), "find a platform");
  require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = compile(context, argv[SOURCE], argv[KERNEL]);
  cl_mem result = set_argument(context, kernel, 0, argv[ARGUMENTS]);
  for (int i = ARGUMENTS + 1; i < argc; i++)
    set_argument(context, kernel, i - ARGUMENTS, argv[i]);

  // PoCL compiles during the first launch, so only the fastest counts.
  size_t grid[] = {atol(argv[GRID_X]), atol(argv[GRID_Y])};
  size_t group[] = {atol(argv[GROUP_X]), atol(argv[GROUP_Y])};
  double best = 1e300;
  for (int run = 0; run < atoi(argv[RUNS]); run++) {
    double start = now();
    cl_int error = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, grid, group, 0, NULL, NULL);
    require(!error && !clFinish(queue), "run the kernel");
    double seconds = now() - start;
    best = seconds < best ? seconds : best;
  }
  save(queue, result, argv[OUTPUT]);
  printf("%f\n", best);
  return 0;
}
