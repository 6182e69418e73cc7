add_library(heddle_pending STATIC pending/pending.cpp)
target_link_libraries(heddle_pending PUBLIC heddle_support)
heddle_library(image DEPENDS heddle_assembler heddle_arch heddle_ptx heddle_pending
  PkgConfig::zstd PkgConfig::lz4)
