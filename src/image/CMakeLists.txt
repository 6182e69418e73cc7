heddle_library(image DEPENDS heddle_assembler heddle_ptx heddle_sass PkgConfig::zstd PkgConfig::lz4)
