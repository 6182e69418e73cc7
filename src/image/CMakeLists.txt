heddle_library(image DEPENDS heddle_arch heddle_ptx PkgConfig::zstd PkgConfig::lz4)
