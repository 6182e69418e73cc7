heddle_script_test(hardening.host host_test.py ${PROJECT_BINARY_DIR}/tests/programs)
heddle_script_test(hardening.limits limits_test.py)
