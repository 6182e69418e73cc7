set(validation ../../validation)
heddle_script_test(validation.published ${validation}/validate.py gt200 sequences peaks latency)
heddle_script_test(validation.behaviours behaviours_test.py)
heddle_script_test(validation.scripts scripts_test.py)
set_property(TEST validation.scripts APPEND PROPERTY
  ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/validation)
