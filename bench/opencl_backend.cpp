#include "backend.h"
#include "support/error.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <map>
#include <source_location>

namespace heddle::bench {
namespace {

void check(cl_int status, std::source_location place = std::source_location::current()) {
  if (status != CL_SUCCESS) fail("{}:{}: OpenCL error {}", place.file_name(), place.line(), status);
}

/// Calls one of the functions whose last parameter takes the status.
template <class Function, class... Arguments>
auto create(Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto object = function(arguments..., &status);
  check(status);
  return object;
}

struct Device {
  cl_device_id id = nullptr;
  cl_context context;
  cl_command_queue queue;

  Device() {
    cl_platform_id platform = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &id, nullptr));
    context = create(clCreateContext, nullptr, 1, &id, nullptr, nullptr);
    queue = create(clCreateCommandQueue, context, id, 0);
  }
};

const Device& device() {
  static const Device only;
  return only;
}

/// Each source is built once, with the default options, as nvcc builds the twins.
cl_program build(const std::string& source) {
  static std::map<std::string, cl_program> programs;
  cl_program& program = programs[source];
  if (program) return program;
  const char* text = source.c_str();
  program = create(clCreateProgramWithSource, device().context, 1, &text, nullptr);
  if (clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) == CL_SUCCESS) return program;
  std::vector<char> log(1 << 16);
  clGetProgramBuildInfo(program, device().id, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                        nullptr);
  fail("OpenCL cannot build the twins:\n{}", log.data());
}

class OpenClBackend : public Backend {
public:
  OpenClBackend(const Launch& launch, cl_program program, const char* kernel)
      : launch_(launch), kernel_(create(clCreateKernel, program, kernel)),
        buffers_(launch.arguments.size()) {
    for (size_t index = 0; index < buffers_.size(); ++index) {
      const auto& [kind, bytes, _] = launch.arguments[index];
      if (kind == Argument::Kind::Value) {
        check(clSetKernelArg(kernel_, index, bytes.size(), bytes.data()));
        continue;
      }
      buffers_[index] = create(clCreateBuffer, device().context, CL_MEM_COPY_HOST_PTR, bytes.size(),
                               const_cast<char*>(bytes.data()));
      check(clSetKernelArg(kernel_, index, sizeof(cl_mem), &buffers_[index]));
    }
  }
  ~OpenClBackend() override {
    for (cl_mem buffer : buffers_)
      if (buffer) clReleaseMemObject(buffer);
    clReleaseKernel(kernel_);
  }

  void run() override {
    const dim3 grid = launch_.grid, block = launch_.block;
    const std::array<size_t, 3> local{block.x, block.y, block.z};
    const std::array<size_t, 3> global{grid.x * local[0], grid.y * local[1], grid.z * local[2]};
    const cl_uint dimensions = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
    check(clEnqueueNDRangeKernel(device().queue, kernel_, dimensions, nullptr, global.data(),
                                 local.data(), 0, nullptr, nullptr));
    check(clFinish(device().queue));
  }

  std::vector<char> read(size_t argument) override {
    std::vector<char> bytes(launch_.arguments[argument].bytes.size());
    check(clEnqueueReadBuffer(device().queue, buffers_[argument], CL_TRUE, 0, bytes.size(),
                              bytes.data(), 0, nullptr, nullptr));
    return bytes;
  }

private:
  const Launch& launch_;
  cl_kernel kernel_;
  std::vector<cl_mem> buffers_;
};

} // namespace

std::unique_ptr<Backend> onOpenCl(const Launch& launch, const std::string& source,
                                  const char* kernel) {
  return std::make_unique<OpenClBackend>(launch, build(source), kernel);
}

std::string openClVersion() {
  std::array<char, 256> version{};
  check(clGetDeviceInfo(device().id, CL_DRIVER_VERSION, version.size(), version.data(), nullptr));
  return version.data();
}

} // namespace heddle::bench
