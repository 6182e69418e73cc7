#include "arch/board.h"

#include "arch/chip_schema.h"

namespace heddle::arch {

Board loadBoard(std::string_view nameOrPath, std::span<const std::string> overrides) {
  constexpr SettingsReader::Range megahertz{1, 100'000}, cacheBytes{0, 1 << 30};
  constexpr size_t maxNameLength = 255; // What cudaDeviceProp holds.

  const Settings settings = readBoardSettings(nameOrPath, overrides);
  SettingsReader reader(settings, std::string(nameOrPath));
  Board board;
  board.id = boardId(nameOrPath);
  board.name = reader.text("name");
  board.chip = readChip(reader, boardId(reader.text("chip")));
  board.devices = reader.numberOr("devices", {1, 16}, 1);
  board.smCount = reader.number("sm_count", {1, 4096});
  board.copyEngines = reader.number("copy_engines", {0, 16});
  board.clocks.smMegahertz = reader.number("clocks.sm_mhz", megahertz);
  board.clocks.coreMegahertz = reader.number("clocks.core_mhz", megahertz);
  board.clocks.l2Megahertz =
      reader.numberOr("clocks.l2_mhz", megahertz, board.clocks.coreMegahertz);
  board.clocks.memoryMegahertz = reader.number("clocks.memory_mhz", megahertz);
  board.memory.bytes = reader.number("memory.size", {1 << 20, 1ULL << 40});
  board.memory.busBits = reader.number("memory.bus_bits", {8, 1 << 16});
  board.memory.l2Bytes = reader.number("l2.size", cacheBytes);
  board.memory.persistingL2Bytes = reader.number("memory.persisting_l2_size", cacheBytes);
  board.memory.ecc = reader.flag("memory.ecc");
  const uint64_t eccShare = reader.numberOr("memory.ecc_share", {2, 1024}, 0);
  if (board.memory.ecc && eccShare != 0) board.memory.bytes -= board.memory.bytes / eccShare;
  reader.finish();

  checkChip(board.chip, reader);
  if (board.name.empty() || board.name.size() > maxNameLength)
    reader.refuse("name", "must have from 1 to 255 characters");
  if (board.chip.isa.addressBits == 32 && board.memory.bytes > 1ULL << 32)
    reader.refuse("memory.size", "must be at most 4 GB on a chip with 32-bit addresses");
  return board;
}

} // namespace heddle::arch
