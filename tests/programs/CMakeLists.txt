file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cu)
add_custom_target(programs ALL)

foreach(source ${programs})
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE program)
  string(REPLACE / . name programs/${program})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} start LIMIT 1000)
  set(flags)
  if(start MATCHES "^// nvcc:([^\r\n]*)")
    separate_arguments(flags UNIX_COMMAND "${CMAKE_MATCH_1}")
  endif()

  heddle_nvcc(${program} INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/${source} FLAGS ${flags})
  add_custom_target(${name} DEPENDS ${program})
  add_dependencies(programs ${name})
  heddle_script_test(${name} check_program.py
    ${CMAKE_CURRENT_BINARY_DIR}/${program} ${CMAKE_CURRENT_SOURCE_DIR}/${program}.out)
endforeach()

heddle_script_test(programs.kernel_cache kernel_cache_test.py
  ${CMAKE_CURRENT_BINARY_DIR}/cases/funnel_shift ${CMAKE_CURRENT_SOURCE_DIR}/cases/funnel_shift.out)
