// Host threads that share a context, a module, events and pools, for the sanitizers to watch.
#include <cuda.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <thread>

namespace {

#define DO(call) ASSERT_EQ(call, CUDA_SUCCESS)

constexpr unsigned hostThreads = 4, rounds = 25, blocks = 12, threads = 64;
constexpr unsigned perLaunch = blocks * threads;

// The barrier and the shuffle give `resumed` the form that goes through the warp scheduler.
constexpr const char* ptx = R"(.version 8.0
.target sm_90
.address_size 64
.entry plain(.param .u64 counter) {
  .reg .b64 %at;
  ld.param.u64 %at, [counter];
  red.global.add.u32 [%at], 1;
}
.entry resumed(.param .u64 counter) {
  .reg .b64 %at;
  .reg .b32 %one;
  ld.param.u64 %at, [counter];
  nanosleep.u32 0;
  shfl.sync.idx.b32 %one, 1, 0, 31, -1;
  barrier.sync 1, 64;
  red.global.add.u32 [%at], %one;
})";

class HostThreads : public testing::Test {
protected:
  static void SetUpTestSuite() {
    setenv("HEDDLE_THREADS", "4", 0);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
  }

  void SetUp() override {
    DO(cuInit(0));
    DO(cuDevicePrimaryCtxRetain(&context, 0));
    DO(cuCtxSetCurrent(context));
    DO(cuModuleLoadData(&module, ptx));
  }

  void TearDown() override {
    DO(cuModuleUnload(module));
    DO(cuDevicePrimaryCtxRelease(0));
  }

  /// Gives each thread a stream, and a zeroed counter that must end at `launches` launches' worth.
  void inParallel(unsigned launches, const std::function<void(CUstream, CUdeviceptr)>& work) {
    const auto body = [&] {
      CUstream stream = nullptr;
      CUdeviceptr counter = 0;
      unsigned count = 0;
      DO(cuCtxSetCurrent(context));
      DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
      DO(cuMemAlloc(&counter, sizeof count));
      DO(cuMemsetD32Async(counter, 0, 1, stream));
      work(stream, counter);
      DO(cuMemcpyDtoHAsync(&count, counter, sizeof count, stream));
      DO(cuStreamSynchronize(stream));
      EXPECT_EQ(count, launches * perLaunch);
      DO(cuStreamDestroy(stream));
      DO(cuMemFree(counter));
    };
    std::vector<std::jthread> all;
    for (unsigned thread = 0; thread < hostThreads; ++thread) all.emplace_back(body);
  }

  void launch(unsigned round, CUstream stream, CUdeviceptr counter) const {
    CUfunction kernel = nullptr;
    void* parameters[] = {&counter};
    DO(cuModuleGetFunction(&kernel, module, round % 2 ? "resumed" : "plain"));
    DO(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr));
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
};

TEST_F(HostThreads, LaunchTheSameKernelsWhileOthersWaitForTheDevice) {
  inParallel(rounds, [&](CUstream stream, CUdeviceptr counter) {
    for (unsigned round = 0; round < rounds; ++round) {
      launch(round, stream, counter);
      cuStreamQuery(stream);
      if (round % 8 == 7) DO(cuCtxSynchronize());
    }
  });
}

TEST_F(HostThreads, ShareAnEventAndRunCallbacks) {
  CUevent shared = nullptr;
  DO(cuEventCreate(&shared, 0));
  std::atomic<unsigned> calls = 0;
  const auto count = [](void* total) { ++*static_cast<std::atomic<unsigned>*>(total); };
  inParallel(rounds, [&](CUstream stream, CUdeviceptr counter) {
    for (unsigned round = 0; round < rounds; ++round) {
      DO(cuStreamWaitEvent(stream, shared, 0));
      launch(round, stream, counter);
      DO(cuLaunchHostFunc(stream, count, &calls));
      DO(cuEventRecord(shared, stream));
      cuEventQuery(shared);
      if (round % 8 == 0) DO(cuEventSynchronize(shared));
    }
  });
  EXPECT_EQ(calls, hostThreads * rounds);
  DO(cuEventDestroy(shared));
}

TEST_F(HostThreads, AllocateFromOnePoolInStreamOrder) {
  inParallel(rounds, [&](CUstream stream, CUdeviceptr counter) {
    for (unsigned round = 0; round < rounds; ++round) {
      CUdeviceptr copy = 0;
      DO(cuMemAllocAsync(&copy, 4 << round % 20, stream));
      DO(cuMemcpyDtoDAsync(copy, counter, 4, stream));
      launch(round, stream, copy);
      DO(cuMemcpyDtoDAsync(counter, copy, 4, stream));
      DO(cuMemFreeAsync(copy, stream));
    }
  });
}

TEST_F(HostThreads, CaptureAndLaunchGraphs) {
  inParallel(2 * rounds, [&](CUstream stream, CUdeviceptr counter) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    for (const unsigned round : {0, 1}) launch(round, stream, counter);
    DO(cuStreamEndCapture(stream, &graph));
    DO(cuGraphInstantiate(&executable, graph, 0));
    DO(cuGraphDestroy(graph));
    for (unsigned round = 0; round < rounds; ++round) DO(cuGraphLaunch(executable, stream));
    DO(cuGraphExecDestroy(executable));
  });
}

} // namespace
