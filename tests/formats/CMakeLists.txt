heddle_unit_tests(formats DEPENDS heddle_assembler)
heddle_script_test(formats.stored stored_test.py)
