// A host program for the tests of `sim exec`. Its first argument names what it does.
#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(9)
#define OK(call) EXPECT((call) == hipSuccess)

__constant__ int factor;
__device__ int launches = 10;
__managed__ int total = 5;

struct View {
  int *data;
  int length;
};

extern "C" __global__ void reverse(View view) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = view.data[threadIdx.x];
  __syncthreads();
  view.data[threadIdx.x] = factor * tile[view.length - 1 - threadIdx.x];
  if (threadIdx.x == 0) launches++;
}

__global__ void add_up(const int *values) {
  atomicAdd(&total, values[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void speak(int limit) {
  unsigned i = threadIdx.x;
  if (i % 40 == 1) printf("%2u %s %.2f\n", i, "of sixty-four", i / 4.0);
  assert(threadIdx.x < limit);
}

static void count_call(hipStream_t, hipError_t, void *calls) { ++*(int *)calls; }

static void api() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  printf("%s %d\n", device.gcnArchName, device.warpSize);

  int three = 3, count, calls = 0, *managed, *pinned, *plain;
  static int registered[100];
  OK(hipMallocManaged(&managed, 400));
  OK(hipHostMalloc(&pinned, 400));
  OK(hipMalloc(&plain, 400));
  OK(hipHostRegister(registered, 400, 0));
  for (int i = 0; i < 100; i++) managed[i] = pinned[i] = registered[i] = i;
  OK(hipMemcpy(plain, pinned, 400, hipMemcpyDefault));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &three, 4));

  hipStream_t stream;
  hipEvent_t start, stop;
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  OK(hipEventRecord(start, stream));
  for (int *data : {managed, pinned, plain, registered}) {
    reverse<<<1, 100, 400, stream>>>({data, 100});
    add_up<<<4, 25, 0, stream>>>(data);
  }
  OK(hipEventRecord(stop, stream));
  OK(hipStreamAddCallback(stream, count_call, &calls, 0));
  OK(hipStreamSynchronize(stream));
  float time;
  OK(hipEventElapsedTime(&time, start, stop));
  OK(hipMemcpyFromSymbol(&count, HIP_SYMBOL(launches), 4));
  EXPECT(managed[0] == 297 && pinned[98] == 3 && registered[1] == 294);
  EXPECT(total == 5 + 4 * 3 * 4950 && count == 14 && calls == 1 && time > 0);

  // Shared memory limits the blocks on a unit.
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, reverse, 64, 32768));
  EXPECT(count == device.maxSharedMemoryPerMultiProcessor / 32768);

  reverse<<<1, 2000>>>({plain, 100});
  EXPECT(hipGetLastError() == hipErrorInvalidConfiguration && hipGetLastError() == hipSuccess);
  EXPECT(hipMemcpy(plain + 1, pinned, 400, hipMemcpyHostToDevice) == hipErrorInvalidValue);
  OK(hipStreamDestroy(stream));
  EXPECT(hipStreamSynchronize(stream) != hipSuccess);
  OK(hipFree(plain));
  EXPECT(hipFree(plain) == hipErrorInvalidValue);
  EXPECT(hipMemcpy(pinned, plain, 4, hipMemcpyDefault) == hipErrorInvalidValue);
  hipGraph_t graph;
  EXPECT(hipGraphCreate(&graph, 0) == hipErrorNotSupported);
}

static void boxes() {
  char host[3][4][5], back[3][4][5];
  for (int i = 0; i < sizeof host; i++) ((char *)host)[i] = i;
  hipPitchedPtr device;
  OK(hipMalloc3D(&device, {5, 4, 3}));
  OK(hipMemset3D(device, 99, {5, 4, 3}));
  hipMemcpy3DParms in = {0, {1, 2, 0}, {host, 5, 5, 4}, 0, {0, 1, 1}, device, {4, 2, 2}, hipMemcpyDefault};
  hipMemcpy3DParms out = {0, {}, device, 0, {}, {back, 5, 5, 4}, {5, 4, 3}, hipMemcpyDefault};
  OK(hipMemcpy3D(&in));
  OK(hipMemcpy3D(&out));
  EXPECT(back[1][1][0] == host[0][2][1] && back[2][2][3] == host[1][3][4]);
  EXPECT(back[0][1][0] == 99 && back[2][2][4] == 99 && back[2][3][0] == 99);
  out.extent.height = 5;
  EXPECT(hipMemcpy3D(&out) == hipErrorInvalidValue);
}

static void from_module(const char *path) {
  hipModule_t module;
  hipFunction_t function;
  hipDeviceptr_t variable;
  size_t size;
  OK(hipModuleLoad(&module, path));
  OK(hipModuleGetFunction(&function, module, "reverse"));
  OK(hipModuleGetGlobal(&variable, &size, module, "factor"));
  OK(hipMemsetD32(variable, 2, 1));
  View view = {nullptr, 2};
  OK(hipMallocManaged(&view.data, 8));
  view.data[0] = 4, view.data[1] = 5;
  size = sizeof view;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &view, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 8, 0, nullptr, extra));
  OK(hipDeviceSynchronize());
  EXPECT(view.data[0] == 10 && view.data[1] == 8);
}

int main(int, char **words) {
  int *freed;
  if (!strcmp(words[1], "api")) return api(), boxes(), 0;
  if (!strcmp(words[1], "speak")) speak<<<1, 64>>>(atoi(words[2]));
  else if (!strcmp(words[1], "twice")) speak<<<1, 1>>>(1), atexit([] { speak<<<1, 64>>>(63); });
  else if (strcmp(words[1], "freed")) from_module(words[1]);
  else if (!hipMalloc(&freed, 256) && !hipFree(freed)) add_up<<<1, 64>>>(freed);
  printf("%s\n", hipGetErrorName(hipDeviceSynchronize()));
}
