heddle_unit_tests(assembler DEPENDS heddle_assembler jit_harness heddle_jit_codegen)
heddle_script_test(assembler.programs programs_test.py
  ${PROJECT_BINARY_DIR}/tests/programs ${PROJECT_SOURCE_DIR}/tests/programs)
