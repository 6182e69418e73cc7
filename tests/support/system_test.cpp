// Files, processes and the disk cache.
#include "support/disk_cache.h"
#include "support/elf_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/process.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

namespace heddle {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> filesIn(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : fs::directory_iterator(folder)) paths.push_back(entry.path());
  return paths;
}

TEST(Files, WritingReplacesAFileAndGoesThroughALink) {
  const TemporaryFolder folder;
  const std::string bytes("a\0b", 3);
  writeFile(folder / "file", "a longer text");
  writeFile(folder / "file", bytes);
  EXPECT_EQ(readFile(folder / "file"), bytes);
  fs::create_symlink("file", folder / "link");
  writeFile(folder / "link", "new");
  EXPECT_EQ(readFile(folder / "file"), "new");
  EXPECT_EQ(filesIn(folder.path()).size(), 2);
}

TEST(Files, APrivateFileStaysPrivate) {
  const TemporaryFolder folder;
  constexpr fs::perms owners = fs::perms::owner_read | fs::perms::owner_write;
  writeFile(folder / "file", "old");
  fs::permissions(folder / "file", owners);
  writeFile(folder / "file", "new");
  EXPECT_EQ(fs::status(folder / "file").permissions(), owners);
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  const TemporaryFolder folder;
  EXPECT_THAT([&] { readFile(folder / "absent"); },
              ThrowsMessage<Error>(HasSubstr("absent: No such file")));
  EXPECT_THAT([&] { readFile(folder.path()); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
  EXPECT_THAT([&] { writeFile(folder / "no/file", ""); },
              ThrowsMessage<Error>(HasSubstr("no/file: No such file")));
  writeFile(folder / "huge", "");
  fs::resize_file(folder / "huge", uint64_t{3} << 30);
  EXPECT_THAT([&] { readFile(folder / "huge"); }, ThrowsMessage<Error>(HasSubstr("too large")));
}

TEST(Process, PassesWordsInputAndEnvironment) {
  const ProcessResult result =
      runProcess({"sh", "-c", R"(cat; printf '%s' "$1$HOME" >&2; exit 3)", "sh", "$a; b"},
                 {.environment = {"HOME=/elsewhere"}, .input = std::string(1 << 20, 'x')});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.output.size(), 1 << 20);
  EXPECT_EQ(result.errors, "$a; b/elsewhere");
  EXPECT_EQ(runProcess({"sh", "-c", "kill $$"}).status, 128 + SIGTERM);
  EXPECT_THAT([] { runProcess({"/no/tool"}); }, ThrowsMessage<Error>(HasSubstr("/no/tool")));
}

TEST(ElfFile, ReadsAnExecutableAndNothingOfATruncatedOne) {
  const ElfFile whole(ownFile().c_str());
  EXPECT_THAT(std::string(whole.section(".interp")), HasSubstr("ld-linux"));
  EXPECT_NE(whole.symbolTable(SHT_SYMTAB).find("main"), nullptr);

  const TemporaryFolder folder;
  const std::string bytes = readFile(ownFile());
  for (const size_t size : {size_t{0}, size_t{10}, size_t{64}, bytes.size() - 1}) {
    writeFile(folder / "cut", bytes.substr(0, size));
    EXPECT_EQ(ElfFile((folder / "cut").c_str()).section(".interp"), "");
  }
}

TEST(ElfFile, ReadsMoreSectionsThanItsHeaderCanCount) {
  const TemporaryFolder folder;
  std::string source;
  for (unsigned index = 0; index < 70'000; ++index)
    source += fmt::format(".section s{0}\n.ascii \"{0}\"\n", index);
  ASSERT_EQ(runProcess({"as", "-o", folder / "many.o"}, {.input = source}).errors, "");
  EXPECT_EQ(ElfFile((folder / "many.o").c_str()).section("s69999"), "69999");
}

struct Cache : testing::Test {
  TemporaryFolder scratch;
  std::string folder = scratch / "a/b";
  DiskCache cache{folder, 3500};
  std::string kilobyte = std::string(1000, 'k');
};

TEST_F(Cache, KeepsBytesPrivately) {
  EXPECT_EQ(cache.get("key"), std::nullopt);
  cache.put("key", kilobyte);
  EXPECT_EQ(cache.get("key"), kilobyte);
  EXPECT_EQ(cache.get("other"), std::nullopt);
  const std::string entry = filesIn(folder).at(0);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms(0600));
  chmod(entry.c_str(), 0666);
  EXPECT_EQ(cache.get("key"), std::nullopt);
}

TEST_F(Cache, AnyDamageIsAMiss) {
  cache.put("key", "value");
  const std::string entry = filesIn(folder).at(0), whole = readFile(entry);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      replaceFile(entry, damaged, 0600);
      EXPECT_EQ(cache.get("key"), std::nullopt);
    }
  }
  cache.put("key", "value");
  EXPECT_EQ(cache.get("key"), "value");
}

TEST_F(Cache, DropsTheLeastRecentlyUsedAndNoOtherFiles) {
  for (const char* key : {"a", "b", "c"}) cache.put(key, kilobyte);
  writeFile(folder + "/notes.heddle", std::string(5000, 'n'));
  for (const std::string& path : filesIn(folder))
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  ASSERT_TRUE(cache.get("a") && cache.get("c"));
  cache.put("d", kilobyte);
  cache.put("too large", std::string(3500, 'x'));
  for (const char* key : {"a", "c", "d"}) EXPECT_TRUE(cache.get(key)) << key;
  for (const char* key : {"b", "too large"}) EXPECT_FALSE(cache.get(key)) << key;
  EXPECT_TRUE(fs::exists(folder + "/notes.heddle"));
}

TEST_F(Cache, StaysNearlyFullAndWithinItsLimit) {
  constexpr uint64_t limit = 200'000;
  const DiskCache roomy(folder, limit);
  for (int key = 0; key < 500; ++key) {
    roomy.put(std::to_string(key), kilobyte);
    uint64_t total = 0;
    for (const std::string& path : filesIn(folder)) total += fs::file_size(path);
    ASSERT_LE(total, limit) << key;
    ASSERT_GE(total, std::min<uint64_t>(key * kilobyte.size(), limit * 9 / 10)) << key;
  }
}

TEST_F(Cache, ReadersSeeWholeEntriesWhileWritersRaceAndAreKilled) {
  const DiskCache large(folder, 1 << 30);
  const std::string values[] = {std::string(1 << 18, 'a'), std::string(1 << 19, 'b')};
  large.put("key", values[0]);
  std::vector<pid_t> writers;
  for (const std::string& value : values) {
    const pid_t writer = fork();
    ASSERT_GE(writer, 0);
    while (writer == 0) large.put("key", value);
    writers.push_back(writer);
  }
  const auto isWhole = [&] {
    const std::optional<std::string> found = large.get("key");
    return found == values[0] || found == values[1];
  };
  for (int read = 0; read < 200; ++read) EXPECT_TRUE(isWhole());
  for (const pid_t writer : writers) {
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
  }
  EXPECT_TRUE(isWhole());
}

TEST_F(Cache, NoRoomOnlyMeansNoCaching) {
  writeFile(scratch / "a", "a file where a folder should be");
  cache.put("key", "value");
  EXPECT_EQ(cache.get("key"), std::nullopt);

  const auto putPastLimit = [&] {
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    const DiskCache limited(scratch.path(), 1 << 20);
    limited.put("key", kilobyte);
    _exit(limited.get("key").has_value());
  };
  EXPECT_EXIT(putPastLimit(), testing::ExitedWithCode(0), "");
}

TEST_F(Cache, FollowsTheEnvironment) {
  for (const char* name : {"CUDA_CACHE_PATH", "CUDA_CACHE_DISABLE", "CUDA_CACHE_MAXSIZE"})
    unsetenv(name);
  const auto folderWith = [](const char* name, const std::string& value) {
    setenv(name, value.c_str(), 1);
    return DiskCache::fromEnvironment().folder();
  };
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(folderWith("HOME", "/no/such/home"), "");
  EXPECT_EQ(folderWith("HOME", "/usr"), "/usr/.cache/heddle");
  EXPECT_EQ(folderWith("XDG_CACHE_HOME", "/xdg"), "/xdg/heddle");
  EXPECT_EQ(folderWith("CUDA_CACHE_PATH", folder), folder);
  EXPECT_EQ(folderWith("CUDA_CACHE_DISABLE", "1"), "");
  EXPECT_EQ(folderWith("CUDA_CACHE_DISABLE", "0"), folder);

  setenv("CUDA_CACHE_MAXSIZE", "500", 1);
  const DiskCache small = DiskCache::fromEnvironment();
  small.put("fits", "value");
  small.put("does not", kilobyte);
  EXPECT_TRUE(small.get("fits"));
  EXPECT_FALSE(small.get("does not"));
}

} // namespace
} // namespace heddle
