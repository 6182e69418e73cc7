# find_package(Heddle) gives the executable target Heddle::heddle, and:
#
#   heddle_wrap_tests(run|check|profile [OPTION...])
#
# CTest then runs every test of the project under that command of Heddle's, with those options.
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "Heddle's package needs CMake 3.19 or newer")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.19...3.25)

if(NOT TARGET Heddle::heddle)
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _heddle_package)
  get_filename_component(_heddle_program "${_heddle_package}/../../../bin/heddle" ABSOLUTE)
  add_executable(Heddle::heddle IMPORTED)
  set_target_properties(Heddle::heddle PROPERTIES IMPORTED_LOCATION "${_heddle_program}")
endif()

# CTest can start in any folder, so each reads `script` before its own tests.
function(_heddle_include_in_tests folder script)
  get_directory_property(others DIRECTORY "${folder}" TEST_INCLUDE_FILES)
  set_property(DIRECTORY "${folder}" PROPERTY TEST_INCLUDE_FILES "${script}" ${others})
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _heddle_include_in_tests("${child}" "${script}")
  endforeach()
endfunction()

function(heddle_wrap_tests command)
  if(NOT command MATCHES "^(run|check|profile)$")
    message(FATAL_ERROR "heddle_wrap_tests takes run, check or profile, not '${command}'")
  endif()
  get_target_property(program Heddle::heddle IMPORTED_LOCATION)
  set(launcher "[==[${program}]==]")
  foreach(word IN LISTS ARGV)
    string(APPEND launcher " [==[${word}]==]")
  endforeach()
  if(command STREQUAL "check")
    string(APPEND launcher " --quiet") # Some tests are judged by their output.
  endif()
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/HeddleTests.cmake.in"
    "${CMAKE_BINARY_DIR}/HeddleTests.cmake" @ONLY)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL
    _heddle_include_in_tests "${CMAKE_SOURCE_DIR}" "${CMAKE_BINARY_DIR}/HeddleTests.cmake")

  # GoogleTest and Catch2 ask a program for its tests through its target's launcher, and the program
  # may need CUDA even for that.
  set(variable CMAKE_TEST_LAUNCHER)
  if(CMAKE_VERSION VERSION_LESS 3.29)
    set(variable CMAKE_CROSSCOMPILING_EMULATOR)
  endif()
  if(NOT ${variable})
    string(REGEX MATCH "--gpu[;=][^;]+" board "${ARGV}")
    set(${variable} "${program}" run ${board} PARENT_SCOPE)
  endif()
endfunction()

cmake_policy(POP)
