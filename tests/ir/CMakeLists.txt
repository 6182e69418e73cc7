heddle_unit_tests(ir DEPENDS heddle_ptx)
