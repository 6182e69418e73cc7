#include "arch/board.h"
#include "arch/settings.h"
#include "cli/command.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::cli {
namespace {

using arch::Board;

double gigaflops(const Board& board, arch::OpClass multiplyAdd) {
  return 2e-3 * board.chip.timing(multiplyAdd).throughput * board.smCount *
         board.clocks.smMegahertz;
}

void printTable(const std::vector<Board>& boards) {
  constexpr std::string_view row =
      "{:<9} {:<24} {:<6} {:>3} {:>5} {:>6} {:>5} {:>6} {:>6} {:>7} {:>7}\n";
  fmt::print(row, "Board", "Name", "Chip", "CC", "SMs", "Cores", "MHz", "MB", "GB/s", "FP32",
             "FP64");
  for (const Board& board : boards) {
    const auto whole = [](double value) { return value == 0 ? "-" : fmt::format("{:.0f}", value); };
    fmt::print(row, board.id, board.name, board.chip.name, board.chip.architecture.capability(),
               (board.devices > 1 ? fmt::format("{}x", board.devices) : "") +
                   std::to_string(board.smCount),
               board.smCount * board.chip.sm.cores, board.clocks.smMegahertz,
               board.memory.bytes >> 20, whole(board.bytesPerSecond() / 1e9),
               whole(gigaflops(board, arch::OpClass::Fp32)),
               whole(gigaflops(board, arch::OpClass::Fp64)));
  }
  fmt::print(
      "\nFigures are for each device; FP32 and FP64 are the multiply-add peaks in GFLOP/s.\n");
}

void listBoards() {
  std::vector<Board> boards;
  for (const std::string_view id : arch::boardIds()) boards.push_back(arch::loadBoard(id));
  std::ranges::sort(
      boards, {}, [](const Board& board) { return std::pair(board.chip.architecture, board.id); });
  printTable(boards);
  fmt::print("`heddle gpus BOARD` describes one.\n");
}

void describeBoard(const std::string& name) {
  printTable({arch::loadBoard(name)});
  constexpr std::string_view row = "{:<36} {:<26} {:<11} {}\n";
  fmt::print("\n");
  fmt::print(row, "Key", "Value", "Known as", "Set in");
  for (const auto& [key, setting] : arch::readBoardSettings(name, {}))
    fmt::print(row, key, setting.text(),
               setting.provenance == arch::Provenance::Unstated ? ""
                                                                : arch::name(setting.provenance),
               setting.place());
}

class Gpus : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("BOARD", board_, "A board's name, or the path of a board file");
  }
  int run() override {
    board_.empty() ? listBoards() : describeBoard(board_);
    return 0;
  }

  std::string board_;
};

const Registration<Gpus> registration("gpus", "List the boards, or describe one");

} // namespace
} // namespace heddle::cli
