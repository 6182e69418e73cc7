// Runs kernels on one contender, for bench.py. Usage: worker cuda | worker opencl KERNEL-FOLDER
//
// Each line of stdin is a request, and gets one line in answer:
//   version     of the OpenCL runtime
//   list SET    the names of the cases in a set
//   load NAME   sets a case up and launches it once, which also compiles it
//   save FILE   writes the outputs of that first launch
//   check FILE  the number of outputs that disagree with saved ones
//   time        the best of a few launches, in seconds
#include "backend.h"
#include "support/error.h"
#include "support/files.h"

#include <chrono>
#include <cmath>
#include <iostream>
#include <map>
#include <span>

namespace heddle::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Argument::Kind;

template <class T>
std::vector<T> elements(std::span<const char> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

/// Sums that cancel are judged against a typical value, not their own. A NaN never agrees.
template <class T>
size_t countFar(std::span<const char> found, std::span<const char> saved, double tolerance) {
  const std::vector<T> ours = elements<T>(found), theirs = elements<T>(saved);
  double typical = 0;
  for (const double value : theirs) typical += std::abs(value) / theirs.size();
  if (typical == 0) return theirs.size(); // Agreeing on nothing proves nothing.
  size_t far = 0;
  for (size_t i = 0; i < theirs.size(); ++i) {
    const double value = theirs[i];
    const bool near = std::abs(ours[i] - value) <= tolerance * (std::abs(value) + typical);
    far += !near;
  }
  return far;
}

size_t countDisagreements(const Argument& output, std::span<const char> found,
                          std::span<const char> saved) {
  if (output.kind == Kind::FloatOutput) return countFar<float>(found, saved, 1e-4);
  if (output.kind == Kind::DoubleOutput) return countFar<double>(found, saved, 1e-11);
  const size_t different = countFar<uint32_t>(found, saved, 0);
  return different <= output.chaoticShare * saved.size() / sizeof(uint32_t) ? 0 : different;
}

class Worker {
public:
  /// With no folder of twins it uses CUDA.
  explicit Worker(std::string twins) : twins_(std::move(twins)) {}

  std::string answer(const std::string& request, const std::string& subject) {
    if (request == "version") return openClVersion();
    if (request == "list") return list(subject);
    if (request == "load") return load(subject);
    if (request == "save") return save(subject);
    if (request == "check") return check(subject);
    if (request == "time") return time();
    fail("unknown request '{}'", request);
  }

private:
  std::string list(const std::string& set) const {
    std::string names;
    for (const Case& each : sets_.at(set)) names += fmt::format("{} ", each.name);
    return names;
  }

  std::string load(const std::string& name) {
    backend_.reset();
    for (const auto& [set, cases] : sets_)
      for (const Case& each : cases) {
        if (each.name != name) continue;
        launch_ = each.make();
        backend_ = twins_.empty()
                       ? onCuda(launch_)
                       : onOpenCl(launch_, readFile(twins_ + '/' + set + ".cl"), each.name);
      }
    if (!backend_) fail("there is no case '{}'", name);
    backend_->run();
    outputs_.clear();
    for (size_t index = 0; index < launch_.arguments.size(); ++index)
      if (launch_.arguments[index].kind > Kind::Input) outputs_[index] = backend_->read(index);
    return "ok";
  }

  std::string save(const std::string& path) const {
    std::string all;
    for (const auto& [index, bytes] : outputs_) all.append(bytes.data(), bytes.size());
    writeFile(path, all);
    return "ok";
  }

  std::string check(const std::string& path) const {
    const std::string all = readFile(path);
    size_t offset = 0, count = 0;
    for (const auto& [index, bytes] : outputs_) {
      count += countDisagreements(launch_.arguments[index], bytes,
                                  std::span(all).subspan(offset, bytes.size()));
      offset += bytes.size();
    }
    return std::to_string(count);
  }

  /// Back to back, so that the later ones find the caches and the threads warm.
  std::string time() {
    constexpr int maxLaunches = 5;
    const auto deadline = Clock::now() + std::chrono::milliseconds(100);
    auto best = Clock::duration::max();
    for (int count = 0; count < maxLaunches && Clock::now() < deadline; ++count) {
      const auto start = Clock::now();
      backend_->run();
      best = std::min(best, Clock::now() - start);
    }
    return fmt::format("{}", std::chrono::duration<double>(best).count());
  }

  const std::map<std::string, std::vector<Case>> sets_{
      {"textbook", textbookCases()}, {"varied", variedCases()}, {"applied", appliedCases()}};
  std::string twins_;
  Launch launch_{};
  std::unique_ptr<Backend> backend_;
  std::map<size_t, std::vector<char>> outputs_;
};

} // namespace
} // namespace heddle::bench

int main(int argc, char** argv) try {
  heddle::bench::Worker worker(argc > 2 ? argv[2] : "");
  for (std::string request, subject; std::cin >> request && std::getline(std::cin, subject);)
    std::cout << worker.answer(request, subject.erase(0, 1)) << std::endl;
} catch (const std::exception& error) {
  std::cerr << "worker: " << error.what() << '\n';
  return 1;
}
