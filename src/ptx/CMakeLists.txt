heddle_library(ptx FOLDERS . syntax lower DEPENDS heddle_arch heddle_ir)
