heddle_unit_tests(timing DEPENDS heddle_timing)
heddle_script_test(timing.profile profile_test.py)
heddle_script_test(timing.hopper hopper_test.py)
