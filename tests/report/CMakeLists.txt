heddle_unit_tests(report DEPENDS heddle_report)
heddle_script_test(report.findings findings_test.py)
heddle_script_test(report.commands commands_test.py)
heddle_script_test(report.tour tour_test.py)
