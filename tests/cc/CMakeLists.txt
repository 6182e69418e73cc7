heddle_script_test(cc.build build_test.py)
heddle_script_test(cc.targets targets_test.py)
