#include "jit/llvm/backend.h"
#include "jit/runtime/loaded_object.h"
#include "support/error.h"

#include <gmock/gmock.h>

#include <array>
#include <numeric>

namespace heddle::jit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr unsigned lanes = 64;
using Data = std::array<int32_t, lanes>;
const HostType dataType = HostType::integer(32, lanes);

/// Counts its calls, and overwrites vector and mask registers as any C function may.
void clobber(int32_t* calls) {
  ++*calls;
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroall");
  if (__builtin_cpu_supports("avx512bw"))
    asm volatile(".irp k,0,1,2,3,4,5,6,7\n kxorq %k0, %k0, %k\\k\n .endr\n"
                 ".irp z,16,17,18,19,20,21,22,23\n vpxord %zmm0, %zmm0, %zmm\\z\n .endr");
}

const void* resolve(std::string_view name) {
  return name == "clobber" ? reinterpret_cast<const void*>(clobber) : nullptr;
}

class HostCode : public testing::TestWithParam<const char*> {
protected:
  void SetUp() override {
    setenv("HEDDLE_HOST_CPU", GetParam(), 1);
    setenv("HEDDLE_DUMP", "verify", 0);
    std::iota(data.begin(), data.end(), 0);
  }
  void TearDown() override { unsetenv("HEDDLE_HOST_CPU"); }

  /// Builds a function of pointers to `data` and `word`, and calls it.
  void run(const std::function<void(Builder&, Val, Val)>& body) {
    Builder builder;
    const auto parameters =
        builder.beginFunction("f", {}, std::array{HostType::pointer(), HostType::pointer()});
    body(builder, parameters[0], parameters[1]);
    builder.returnFromFunction();
    const LoadedObject object(emitObject(builder), resolve);
    reinterpret_cast<void (*)(Data*, int32_t*)>(object.symbol("f"))(&data, &word);
  }

  Data data{};
  int32_t word = 0;
};

TEST_P(HostCode, RareCallsKeepVectorsAndMasks) {
  run([](Builder& builder, Val data, Val word) {
    const Variable sum(builder.load(dataType, data));
    const Variable isOdd(notEqual(sum.get() & 1, builder.integer(32, 0)));
    builder.doWhile([&] {
      builder.call("clobber", {}, {word}, Builder::CallKind::Rare);
      sum.set(select(isOdd.get(), sum.get() + 100, sum.get()));
      return less(builder.load(HostType::integer(32), word), builder.integer(32, 3));
    });
    builder.store(sum.get(), data);
  });
  for (int lane = 0; const int32_t sum : data) {
    EXPECT_EQ(sum, lane + lane % 2 * 300);
    ++lane;
  }
}

TEST_P(HostCode, MaskedAccessesTouchOnlyTheirLanes) {
  run([](Builder& builder, Val data, Val) {
    const Access access{.alignment = 4, .aliasClass = AliasClass::Global};
    const Val index = builder.load(dataType, data, access);
    const Val mask = less(index, index.like(3));
    const Val far = select(mask, index.like(63) - index, index.like(1 << 30));
    const Val sum = builder.gather(dataType, data, far, 4, mask, access) +
                    builder.load(dataType, data, access) * 10;
    builder.maskedStore(sum, data, mask, access);
  });
  EXPECT_THAT(std::span(data).first(4), testing::ElementsAre(63, 72, 81, 3));
}

// LLVM 19 may spill such a move as a plain copy, and the store then writes past its lanes.
TEST(HostCodeShape, NarrowMaskedStoresNeedNoMoveBetweenMaskRegisters) {
  Builder builder;
  const Val data = builder.beginFunction("f", {}, std::array{HostType::pointer()}).front();
  const Val bytes = builder.load(HostType::integer(8, lanes), data);
  const Val mask = less(bytes, bytes.like(3)) & ~less(bytes * bytes, bytes.like(2));
  builder.maskedStore(slice(bytes, 0, 8), builder.offset(data, 64), slice(mask, 8, 8));
  builder.returnFromFunction();
  const std::string object = emitObject(builder);
  for (int operands = 0xc0; operands <= 0xff; ++operands) // kmovb between any two
    EXPECT_EQ(object.find(std::string("\xc5\xf9\x90") + char(operands)), std::string::npos);
}

TEST_P(HostCode, SupportRoutinesStandInForMissingInstructions) {
  run([](Builder& builder, Val data, Val) {
    const Val x = integerToFloat(builder.load(dataType, data), 32, true);
    const Val y = builder.intrinsic("llvm.fma", {x, x.likeFloat(0.5), x.likeFloat(0)});
    const Val whole = resizeFloat(resizeFloat(builder.intrinsic("llvm.roundeven", {y}), 16), 32);
    builder.store(floatToInteger(whole, 32, true), data);
  });
  EXPECT_THAT(std::span(data).first(6), testing::ElementsAre(0, 0, 1, 2, 2, 2));
}

TEST_P(HostCode, JumpTablesReachEachTarget) {
  word = 5;
  run([](Builder& builder, Val data, Val word) {
    std::vector<Label> targets(8);
    for (Label& target : targets) target = builder.newLabel();
    const Label after = builder.newLabel();
    builder.jumpTable(builder.load(HostType::integer(32), word), targets);
    for (int64_t i = 0; const Label target : targets) {
      builder.continueAt(target);
      builder.atomicUpdate(Builder::Update::Add, builder.offset(data, 4 * i),
                           builder.integer(32, 10 * i));
      builder.jump(after);
      ++i;
    }
    builder.continueAt(after);
  });
  EXPECT_THAT(std::span(data).subspan(4, 3), testing::ElementsAre(4, 55, 6));
}

INSTANTIATE_TEST_SUITE_P(Cpus, HostCode, testing::Values("", "x86-64-v3", "x86-64"));

TEST(Builder, ConstantsFold) {
  Builder builder;
  builder.beginFunction("f", {}, {});
  const Val three = builder.integers(32, std::array<int64_t, 3>{1, 2, 3});
  const Val joined = concatenate(std::array{three, three + 3, three * -1});
  EXPECT_EQ(minimum(joined, joined.like(5), true).constantLanes(),
            (std::vector<int64_t>{1, 2, 3, 4, 5, 5, -1, -2, -3}));
  EXPECT_EQ(maskBits(less(joined, joined.like(3))).constant(), 3);
  EXPECT_EQ(joined.constant(), std::nullopt);
}

TEST(Builder, AnUnknownCpuIsNamed) {
  setenv("HEDDLE_HOST_CPU", "z80", 1);
  EXPECT_THAT(detectHost, ThrowsMessage<Error>(HasSubstr("'z80'")));
  unsetenv("HEDDLE_HOST_CPU");
}

TEST(LoadedObject, RefusesWhatItCannotRun) {
  Builder builder;
  builder.beginFunction("f", {}, {});
  builder.call("missing", {}, {});
  builder.returnFromFunction();
  const std::string object = emitObject(builder);
  EXPECT_THAT([&] { LoadedObject(object, resolve); }, ThrowsMessage<Error>(HasSubstr("missing")));
  EXPECT_THAT([&] { LoadedObject(object.substr(0, object.size() / 2), resolve); },
              ThrowsMessage<Error>(HasSubstr("truncated")));
}

} // namespace
} // namespace heddle::jit
