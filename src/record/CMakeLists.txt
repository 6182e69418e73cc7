heddle_library(record DEPENDS heddle_arch heddle_ir)
