heddle_library(timing FOLDERS . code memory sm DEPENDS heddle_assembler heddle_jit heddle_record)
