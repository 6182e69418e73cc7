heddle_library(ir FOLDERS . analysis passes DEPENDS heddle_support)
