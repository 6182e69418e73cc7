heddle_library(ptx FOLDERS . syntax lower DEPENDS heddle_ir)
