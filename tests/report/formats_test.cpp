#include "report/formats.h"
#include "report/study/pipeline.h"
#include "report/words.h"

#include <gmock/gmock.h>

namespace heddle::report {
namespace {

using record::WarpState;
using testing::HasSubstr;
using testing::Not;

Run runOf(const char* kernelName) {
  return {arch::loadBoard("gtx480"), {.kernels = {{kernelName}}, .launches = {{.end = 1}}}};
}

TEST(Reports, KeepNamesAsText) {
  const auto write = [](std::string (*format)(const Study&), const char* name) {
    const report::Run run = runOf(name);
    return format(Study(run));
  };
  EXPECT_THAT(write(csv, "void n::f<int, (E)1>(int (*)(), int)"),
              HasSubstr("\n0,\"n::f<int, (E)1>\","));
  EXPECT_THAT(write(csv, "=1+\"2"), HasSubstr("\n0,\"'=1+\"\"2\","));
  EXPECT_THAT(write(json, "a\"\xff"), HasSubstr("\"kernel\":\"a\\\"\xef\xbf\xbd\""));
  EXPECT_THAT(write(trace, "a\"\xff"), HasSubstr("\"name\":\"a\\\"\xef\xbf\xbd\""));
  EXPECT_THAT(write(text, "a\x1b[2J"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(write(html, "</script><!--{{data}}"), HasSubstr("\\u003c/script>\\u003c!--{{data}}"));
}

TEST(Words, RoundAndCut) {
  EXPECT_EQ(grouped(1234567.6), "1,234,568");
  EXPECT_EQ(counted(2, "launch"), "2 launches");
  EXPECT_EQ(scaled(999.7e6, "B/s"), "1 GB/s");
  EXPECT_EQ(percent(1, 40), "2.5%");
  EXPECT_EQ(printable("aaa\xc3\xa9zzzz", 7), "aaa...");
}

TEST(Pipeline, FollowsAWarpThroughQuarters) {
  report::Run run = runOf("k");
  record::Launch& launch = run.profile.launches[0];
  launch.firstIssue = 100;
  launch.pipeline = {{.cycle = 106,
                      .done = 112,
                      .busyCycles = 4,
                      .waits = {{WarpState::NoInstruction, 3}, {WarpState::Wait, 2}}}};
  const Study study(run);
  const Passage passage = passagesOf(study.kernels[0]).at(0);
  std::string stages, states;
  for (int clock = 0; clock < 13; ++clock) {
    stages += passage.stageAt(clock);
    states += passage.stateAt(clock) ? letterOf(*passage.stateAt(clock)) : ' ';
  }
  EXPECT_EQ(stages, "  FD--REEEEW ");
  EXPECT_EQ(states, " iiiww#      ");
  EXPECT_EQ(passage.lanesAt(7), std::pair(8U, 15U));
  EXPECT_EQ(passage.lanesAt(10), std::nullopt);
}

} // namespace
} // namespace heddle::report
