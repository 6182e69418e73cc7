heddle_library(image DEPENDS heddle_assembler heddle_ptx PkgConfig::zstd PkgConfig::lz4)
