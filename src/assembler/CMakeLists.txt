heddle_library(assembler FOLDERS . legalise optimise select schedule allocate emit
  DEPENDS heddle_arch heddle_ir)
