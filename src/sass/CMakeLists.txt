heddle_library(sass DEPENDS heddle_assembler)
