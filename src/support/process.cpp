#include "support/process.h"

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

namespace heddle {
namespace {

std::vector<std::string> environmentWith(const std::vector<std::string>& settings) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry; ++entry) all.emplace_back(*entry);
  for (const std::string& setting : settings) {
    const std::string name = setting.substr(0, setting.find('=') + 1);
    std::erase_if(all, [&](const std::string& entry) { return entry.starts_with(name); });
    all.push_back(setting);
  }
  return all;
}

std::string contents(const Descriptor& file) {
  file.rewind();
  return file.readAll().value_or("");
}

} // namespace

std::vector<char*> execArray(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

ProcessResult runProcess(const std::vector<std::string>& command, const ProcessOptions& options) {
  // Files rather than pipes, so neither side ever waits for the other to read.
  const Descriptor input = Descriptor::inMemory("stdin", options.input.value_or(""));
  const Descriptor output = Descriptor::inMemory("stdout");
  const Descriptor errors = Descriptor::inMemory("stderr");
  const std::vector<std::string> environment = environmentWith(options.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (options.input) posix_spawn_file_actions_adddup2(&actions, input.number(), 0);
  if (options.captureOutput) posix_spawn_file_actions_adddup2(&actions, output.number(), 1);
  if (options.captureErrors) posix_spawn_file_actions_adddup2(&actions, errors.number(), 2);
  pid_t child = 0;
  const int cause = posix_spawnp(&child, command.at(0).c_str(), &actions, nullptr,
                                 execArray(command).data(), execArray(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) fail("cannot run {}: {}", command[0], strerror(cause));

  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    fail("cannot wait for {}: {}", command[0], strerror(errno));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(output),
          contents(errors)};
}

std::optional<std::string> findProgram(const std::string& name) {
  const std::string folders = environmentVariable("PATH").value_or("/bin:/usr/bin");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(path.c_str(), X_OK) == 0)
      return path;
  }
  return std::nullopt;
}

} // namespace heddle
