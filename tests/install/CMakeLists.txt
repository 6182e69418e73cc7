heddle_script_test(install install_test.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
  ${PROJECT_VERSION})
heddle_script_test(install.cmake_package cmake_package_test.py ${PROJECT_BINARY_DIR})
