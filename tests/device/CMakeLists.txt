heddle_unit_tests(device DEPENDS heddle_device)
