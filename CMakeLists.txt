cmake_minimum_required(VERSION 3.24)
project(Heddle VERSION 0.3.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Targets.cmake)

# In dependency order: a folder uses only those before it.
foreach(folder support arch ir ptx assembler sass image cc jit record timing report device
    check profile cuda shim cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(packaging)

option(HEDDLE_TESTS "Build the tests" ON)
if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(OpenCL_FOUND)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
