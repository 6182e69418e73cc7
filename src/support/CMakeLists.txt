heddle_library(support DEPENDS fmt::fmt PkgConfig::xxhash Threads::Threads)
