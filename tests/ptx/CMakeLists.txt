heddle_unit_tests(ptx DEPENDS heddle_ptx)
