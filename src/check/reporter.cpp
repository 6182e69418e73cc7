#include "check/reporter.h"

#include "support/error.h"
#include "support/message.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace heddle::check {
namespace {

constexpr size_t hostFramesShown = 4;

const link_map* objectAt(const void* address) {
  Dl_info info;
  void* object = nullptr;
  return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? static_cast<link_map*>(object)
                                                           : nullptr;
}

bool isStandardLibrary(const link_map* object) {
  return object &&
         (std::strstr(object->l_name, "/libc.so") || std::strstr(object->l_name, "/libstdc++.so"));
}

std::string pathOf(const link_map& object) {
  char path[PATH_MAX];
  const char* name = *object.l_name ? object.l_name : "/proc/self/exe";
  return realpath(name, path) ? path : program_invocation_name;
}

} // namespace

HostCall HostCall::capture(const char* function) {
  HostCall call{function};
  backtrace(call.returnAddresses.data(), static_cast<int>(call.returnAddresses.size()));
  return call;
}

HostCall HostCall::captureAt(const void* instruction) {
  HostCall call = capture("host code");
  auto& addresses = call.returnAddresses;
  auto* const own = std::ranges::find(addresses, instruction);
  std::fill(std::shift_left(addresses.begin(), addresses.end(), own - addresses.begin()),
            addresses.end(), nullptr);
  // As if it had been a call.
  addresses[0] = const_cast<char*>(static_cast<const char*>(instruction)) + 1;
  return call;
}

const void* HostCall::identity() const {
  uintptr_t hash = 0;
  for (const void* address : returnAddresses)
    hash = hash * 31 + reinterpret_cast<uintptr_t>(address);
  return reinterpret_cast<const void*>(hash);
}

Event HostCall::event(std::string action) const {
  Event event{std::move(action)};
  const link_map *own = objectAt(&hostFramesShown), *caller = nullptr;
  for (const void* address : returnAddresses) {
    const link_map* object = objectAt(address);
    if (object == own || (!caller && isStandardLibrary(object))) continue;
    if (!caller) caller = object;
    if (!object || object != caller || event.stack.size() == hostFramesShown) break;
    // One byte back lies inside the call instruction.
    event.stack.push_back({.file = pathOf(*object),
                           .offset = reinterpret_cast<uintptr_t>(address) - object->l_addr - 1});
  }
  return event;
}

Reporter::Reporter(const std::string& journal)
    : journal_(open(journal.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
  // The empty line shows that the program used CUDA.
  if (!journal_ || !journal_.writeAll("\n"))
    fail("cannot write {}: {}", journal, std::strerror(errno));
}

Finding Reporter::add(Kind kind, Finding finding) const {
  finding.kind = kind;
  if (!journal_.writeAll(journalEntry(finding))) sayText(toText(finding));
  return finding;
}

void Reporter::flush() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : entries_) {
    entry.finding.count = std::exchange(entry.repeats, 0);
    if (entry.finding.count != 0) add(entry.finding.kind, entry.finding);
  }
}

std::string byteCount(uint64_t bytes) {
  return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
}

std::string describeOffset(int64_t offset, uint64_t size, std::string_view whole) {
  if (offset < 0) return fmt::format("{} before {}", byteCount(-offset), whole);
  const auto inside = static_cast<uint64_t>(offset);
  return inside < size ? fmt::format("byte {} of {}", inside, whole)
                       : fmt::format("{} after {}", byteCount(inside - size), whole);
}

} // namespace heddle::check
