#include "image/choice.h"
#include "image/fat_binary.h"
#include "image/machine_code.h"
#include "image/program.h"
#include "ptx/parse.h"
#include "support/files.h"
#include "support/process.h"

#include <gmock/gmock.h>

#include <deque>

namespace heddle::image {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Kind = Image::Kind;

const std::string toolkit = TOOLKIT_BIN;

std::string ptxFor(unsigned version, std::string_view body = ".visible .entry k() { ret; }") {
  return fmt::format("// .target sm_99\n.version 7.8\n.target sm_{}\n.address_size 64\n{}\n",
                     version, body);
}

/// A kernel that holds `count` values across a barrier, and indexes a local array.
std::string kernelHolding(unsigned count) {
  std::string loads, stores;
  for (unsigned i = 0; i < count; ++i) {
    loads += fmt::format("ld.volatile.global.u32 %r{}, [%a+{}];\n", i, 4 * i);
    stores += fmt::format("st.volatile.global.u32 [%a+{}], %r{};\n", 4 * i, i);
  }
  return fmt::format(".visible .entry k(.param .u64 p) {{\n.reg .b32 %r<{}>;\n.reg .b64 %a, %i;\n"
                     ".local .align 4 .b8 frame[64];\nld.param.u64 %a, [p];\n{}bar.sync 2;\n"
                     "ld.global.u64 %i, [%a];\nst.local.u32 [frame], %r1;\n"
                     "ld.local.u32 %r0, [%i];\n{}ret;\n}}",
                     count, loads, stores);
}

std::string nvidiaCubin(unsigned version, const std::string& ptx) {
  const TemporaryFolder folder;
  writeFile(folder / "k.ptx", ptx);
  const ProcessResult result = runProcess({toolkit + "/ptxas", fmt::format("-arch=sm_{}", version),
                                           folder / "k.ptx", "-o", folder / "k"});
  EXPECT_EQ(result.status, 0) << result.errors;
  return readFile(folder / "k");
}

/// Builds a fat binary.
class Fat {
public:
  Fat& add(Kind kind, unsigned version, std::string bytes, std::string_view options = {}) {
    const std::string& kept = contents_.emplace_back(std::move(bytes));
    images_.push_back({kind, {version}, kept, kept.size(), Image::Compression::None, options});
    return *this;
  }
  Fat& ptx(unsigned version) { return add(Kind::Ptx, version, ptxFor(version)); }
  Fat& ours(unsigned real, unsigned from) {
    return add(Kind::HeddleCubin, real,
               assembleCubin(ptx::parse(ptxFor(from), "k.ptx"), {real}, ""));
  }
  Fat& theirs(unsigned real, unsigned from) {
    return add(Kind::NvidiaCubin, real, nvidiaCubin(real, ptxFor(from)));
  }
  std::string bytes() const { return writeFatBinary(images_); }

private:
  std::deque<std::string> contents_;
  std::vector<Image> images_;
};

/// What is taken, then what is executed for it.
std::string chosen(const std::string& fatBinary, const char* board, JitPolicy policy = {}) {
  const DeviceCode code = readDeviceCode(fatBinary);
  const Choice choice = choose(code, arch::loadBoard(board), policy);
  return (choice.cubin ? choice.cubin->architecture.realName() : "jit") +
         (choice.ptx.empty() ? "" : " " + choice.ptx[0]->architecture.virtualName());
}

LoadError::Reason refusal(const std::string& bytes) {
  try {
    const Program program({"app", nullptr, bytes}, arch::loadBoard("h100"));
  } catch (const LoadError& error) {
    EXPECT_THAT(error.what(), testing::StartsWith("app"));
    return error.reason();
  }
  ADD_FAILURE() << bytes.size() << " bytes were loaded";
  return {};
}

TEST(Choice, TakesTheBestCubinThenTheHighestPtx) {
  const std::string fat =
      Fat().ours(10, 10).ours(12, 11).ours(20, 20).ptx(13).ptx(20).ptx(35).bytes();
  EXPECT_EQ(chosen(fat, "9800gtx"), "sm_10");
  EXPECT_EQ(chosen(fat, "gtx280"), "sm_12");
  EXPECT_EQ(chosen(fat, "gtx460"), "sm_20 compute_20");
  EXPECT_EQ(chosen(fat, "gtx680"), "jit compute_20");
  EXPECT_EQ(chosen(fat, "h100"), "jit compute_35");
  EXPECT_EQ(chosen(fat, "gtx280", {.forced = true}), "jit compute_13");
  EXPECT_THAT([&] { chosen(fat, "gt240", {.forced = true}); },
              ThrowsMessage<LoadError>(HasSubstr("CUDA_FORCE_PTX_JIT rules out cubins")));
  EXPECT_THAT([&] { chosen(fat, "h100", {.disabled = true}); },
              ThrowsMessage<LoadError>(HasSubstr("CUDA_DISABLE_PTX_JIT")));
}

TEST(Choice, RunsThePtxBesideNvidiasCubin) {
  EXPECT_EQ(chosen(Fat().theirs(90, 80).ptx(80).ptx(90).bytes(), "h100"), "sm_90 compute_80");
  EXPECT_EQ(chosen(Fat().theirs(90, 90).ptx(75).bytes(), "h100"), "sm_90 compute_75");
}

TEST(Choice, PrefersNvidiasCubinToPtxThatItDidNotComeFrom) {
  const auto prefersSass = [](const std::string& bytes, JitPolicy::Code code = {}) {
    return choose(readDeviceCode(bytes), arch::loadBoard("h100"), {.code = code}).prefersSass;
  };
  const std::string own = Fat().theirs(90, 90).ptx(90).bytes();
  const std::string other = Fat().theirs(90, 90).ptx(75).bytes();
  EXPECT_FALSE(prefersSass(own));
  EXPECT_TRUE(prefersSass(own, JitPolicy::Code::Sass));
  EXPECT_TRUE(prefersSass(other));
  EXPECT_FALSE(prefersSass(other, JitPolicy::Code::Heddle));
  EXPECT_TRUE(prefersSass(nvidiaCubin(90, ptxFor(90)), JitPolicy::Code::Heddle));
}

TEST(Choice, SaysWhatTheBinaryHoldsAndWhatToDo) {
  EXPECT_THAT([] { chosen(Fat().ptx(75).bytes(), "gtx280"); },
              ThrowsMessage<LoadError>(HasSubstr(
                  "the binary holds compute_75 PTX. Rebuild with `heddle cc -arch=sm_13`")));
}

TEST(FatBinary, ReadsEachOfNvidiasCompressions) {
  const std::string text = ptxFor(75, kernelHolding(50));
  const TemporaryFolder folder;
  writeFile(folder / "k.ptx", text);
  for (const auto& [mode, compression] :
       {std::pair("none", Image::Compression::None), std::pair("speed", Image::Compression::Lz4),
        std::pair("size", Image::Compression::Zstd)}) {
    ASSERT_EQ(runProcess({toolkit + "/fatbinary", "--create=" + folder / "k", "-64",
                          "--cmdline=-maxrregcount=24", std::string("--compress-mode=") + mode,
                          "--image3=kind=ptx,sm=75,file=" + folder / "k.ptx"})
                  .status,
              0);
    const std::string bytes = readFile(folder / "k");
    const std::vector<Image> images = readImages(bytes);
    ASSERT_EQ(images.size(), 1);
    EXPECT_EQ(images[0].compression, compression);
    EXPECT_THAT(images[0].contents(), testing::EndsWith("ret;\n}\n"));
    EXPECT_EQ(assemblerOptions({75}, images[0].assemblerOptions).maxRegisters, 24);
  }
}

TEST(FatBinary, RefusesAnImageOverTheLimitBeforeDecompressingIt) {
  const Image image{Kind::Ptx, {75}, "x", maxImageBytes + 1, Image::Compression::Zstd};
  EXPECT_THAT([&] { image.contents(); }, ThrowsMessage<Error>(HasSubstr("the limit is 1024 MB")));
}

TEST(Program, RefusesEveryTruncation) {
  const std::string fat = Fat().ptx(75).bytes();
  for (const std::string& whole :
       {fat, nvidiaCubin(90, ptxFor(90)), assembleCubin(ptx::parse(ptxFor(90), "k"), {90}, "")})
    for (size_t size = 0; size < whole.size(); size += 1 + size / 8)
      EXPECT_EQ(refusal(whole.substr(0, size)), LoadError::Reason::InvalidImage) << size;
}

TEST(Program, SurvivesDamageToAnyByteOfAFatBinary) {
  const arch::Board board = arch::loadBoard("h100");
  const std::string whole = Fat().ptx(75).bytes();
  unsigned refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string bytes = whole;
    bytes[at] ^= '\x81';
    try {
      const Program program({"app", nullptr, bytes}, board);
    } catch (const LoadError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, whole.size() / 2);
}

TEST(Program, GivesEachFailureItsReason) {
  EXPECT_EQ(refusal("hello"), LoadError::Reason::InvalidImage);
  EXPECT_EQ(refusal(ptxFor(90, ".nonsense")), LoadError::Reason::InvalidPtx);
  EXPECT_EQ(refusal(Fat().ours(13, 13).bytes()), LoadError::Reason::NoKernelImage);
}

TEST(Program, CopiesAnImageByItsOwnHeaders) {
  for (const std::string& bytes : {Fat().ptx(75).bytes(), nvidiaCubin(75, ptxFor(75)), ptxFor(75),
                                   assembleCubin(ptx::parse(ptxFor(13), "k"), {13}, "")})
    EXPECT_EQ(copyBinary((bytes + '\0' + "more").c_str(), "app").bytes, bytes);
}

TEST(Program, LinksTheObjectsOfADeviceLinkedRegistration) {
  const std::string linked = Fat().bytes();
  const std::string first =
      Fat().add(Kind::Ptx, 75, ptxFor(75, ".visible .global .u32 v;")).bytes();
  const std::string second =
      Fat()
          .add(Kind::Ptx, 80, ptxFor(80, ".extern .global .u32 v;\n.visible .entry k() { ret; }"))
          .bytes();
  const std::string runtime =
      Fat()
          .add(Kind::NvidiaCubin, 75,
               nvidiaCubin(75, ptxFor(75, ".visible .entry __cudaCDP2LaunchDevice() { ret; }")))
          .bytes();
  const std::array<const void*, 4> objects = {first.data(), runtime.data(), second.data()};
  const struct {
    uint32_t magic, version;
    const void *code, *objects;
  } wrapper{0x466243b1, 2, linked.data(), objects.data()};

  const arch::Board board = arch::loadBoard("h100");
  const Program program({"app", &wrapper}, board);
  EXPECT_EQ(program.module().variables.size(), 1);
  EXPECT_EQ(program.module().functions.size(), 1);
  EXPECT_THAT([&] { Program({"app", &wrapper}, arch::loadBoard("t4")); },
              ThrowsMessage<LoadError>(HasSubstr("Rebuild every object")));
}

TEST(Program, ResourcesComeFromTheCubinOrElseAnAssembler) {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  const std::string text = ptxFor(75, kernelHolding(100));
  const arch::Board board = arch::loadBoard("h100");
  const auto check = [&](const Fat& fat, uint32_t least, uint32_t most) {
    const Program program({"app", nullptr, fat.bytes()}, board);
    const KernelResources resources = program.resources(0);
    EXPECT_GE(resources.registers, least);
    EXPECT_LE(resources.registers, most);
    EXPECT_GE(resources.localBytes, 64);
    EXPECT_EQ(resources.barriers, 3);
    EXPECT_TRUE(program.registersFit(0, 512));
    EXPECT_EQ(program.registersFit(0, 1024), most <= 64);
  };
  check(Fat().add(Kind::Ptx, 75, text).add(Kind::NvidiaCubin, 90, nvidiaCubin(90, text)), 100, 128);
  check(Fat().add(Kind::Ptx, 75, text), 100, 128);
  check(Fat().add(Kind::Ptx, 75, text, "-maxrregcount=32"), 16, 32);
}

} // namespace
} // namespace heddle::image
