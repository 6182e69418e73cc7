heddle_nvcc(bugs INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/bugs.cu FLAGS -lineinfo -g)
heddle_nvcc(children INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/bugs.cu FLAGS -rdc=true -lineinfo -g)
heddle_nvcc(idioms INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/idioms.cu FLAGS -lineinfo)
add_custom_target(check_fixtures ALL DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/bugs
  ${CMAKE_CURRENT_BINARY_DIR}/children ${CMAKE_CURRENT_BINARY_DIR}/idioms)
heddle_script_test(check check_test.py ${CMAKE_CURRENT_BINARY_DIR})
