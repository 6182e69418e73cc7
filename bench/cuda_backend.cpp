#include "backend.h"
#include "support/error.h"

namespace heddle::bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA: {}", cudaGetErrorString(status));
}

class CudaBackend : public Backend {
public:
  explicit CudaBackend(const Launch& launch) : launch_(launch), buffers_(launch.arguments.size()) {
    for (size_t index = 0; index < buffers_.size(); ++index) {
      const auto& [kind, bytes, _] = launch.arguments[index];
      if (kind == Argument::Kind::Value) {
        parameters_.push_back(const_cast<char*>(bytes.data()));
        continue;
      }
      check(cudaMalloc(&buffers_[index], bytes.size()));
      check(cudaMemcpy(buffers_[index], bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
      parameters_.push_back(&buffers_[index]);
    }
  }
  ~CudaBackend() override {
    for (void* buffer : buffers_) cudaFree(buffer);
  }

  void run() override {
    check(cudaLaunchKernel(launch_.kernel, launch_.grid, launch_.block, parameters_.data(), 0, {}));
    check(cudaDeviceSynchronize());
  }

  std::vector<char> read(size_t argument) override {
    std::vector<char> bytes(launch_.arguments[argument].bytes.size());
    check(cudaMemcpy(bytes.data(), buffers_[argument], bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

private:
  const Launch& launch_;
  std::vector<void*> buffers_, parameters_;
};

} // namespace

std::unique_ptr<Backend> onCuda(const Launch& launch) {
  return std::make_unique<CudaBackend>(launch);
}

} // namespace heddle::bench
