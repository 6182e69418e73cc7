heddle_unit_tests(ptx DEPENDS heddle_ptx)
heddle_script_test(ptx.tesla tesla_test.py)
