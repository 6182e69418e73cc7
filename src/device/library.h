#pragma once

#include "device/failure.h"
#include "device/memory.h"
#include "image/program.h"
#include "jit/compile.h"

#include <atomic>
#include <functional>
#include <unordered_map>

namespace heddle::device {

/// The code of one binary, which all contexts share. Nothing is read, and no kernel is compiled,
/// before it is needed. What fails is explained once, and throws `Failure` each time. Safe on any
/// thread.
class Library {
public:
  /// Receives the explanations. The default writes to stderr.
  using Reporter = std::function<void(std::string_view)>;

  explicit Library(image::Binary binary);
  ~Library();

  const image::Program& program();
  const ir::Module& code() { return program().module(); }
  /// Chooses and parses an image now.
  void load(const Reporter& report);
  bool isText() const;
  /// Also reads every function and refuses calls of undefined ones, as a driver given PTX does.
  void check(const Reporter& report);

  /// These give indices into `code`.
  std::optional<uint32_t> findKernel(const std::string& name);
  std::optional<uint32_t> findVariable(const std::string& name);

  const ir::Outline& outline(uint32_t index);
  const jit::Program& compiled(uint32_t index, const jit::Specialisation& specialisation);
  image::KernelResources resources(uint32_t index);
  bool registersFit(uint32_t index, uint32_t threads);

  /// The one copy of a managed variable that all contexts share, and whether this call made it.
  std::pair<uint64_t, bool> managedVariable(uint32_t index, unsigned device);

private:
  struct Entry;

  Entry& entry(uint32_t index);
  /// Reads a kernel, whose entry the caller has locked.
  const ir::Kernel& kernel(uint32_t index);

  const image::Binary binary_;
  std::mutex mutex_;
  std::atomic<bool> isLoaded_ = false;
  cudaError_t loadError_ = cudaSuccess;
  std::optional<image::Program> program_;
  std::unordered_map<std::string_view, uint32_t> kernels_, variables_;
  std::vector<Entry> entries_; ///< One for each function.
  std::map<uint32_t, Buffer> managed_;
};

/// A C++ function's name as its author wrote it. Any other name is left alone.
std::string demangle(const std::string& name);

} // namespace heddle::device
