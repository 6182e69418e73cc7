# heddle_library(NAME [FOLDERS dir...] [DEPENDS target...])
# The static library heddle_NAME, from the sources in this folder or in the FOLDERS under it.
function(heddle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;DEPENDS")
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  foreach(dependency ${arg_DEPENDS})
    if(dependency MATCHES ^heddle_ AND NOT TARGET ${dependency})
      message(FATAL_ERROR "${dependency} does not come before heddle_${name}")
    endif()
  endforeach()
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(heddle_${name} STATIC ${sources})
  target_include_directories(heddle_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(heddle_${name} PUBLIC ${arg_DEPENDS})
endfunction()

# heddle_unit_tests(NAME DEPENDS target...)
# The GoogleTest program NAME_test, from every *_test.cpp in or under this folder.
function(heddle_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DEPENDS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  # Optimising tests costs more time than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_DEPENDS} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)
  add_dependencies(unit_tests ${name}_test)
endfunction()

# heddle_script_test(NAME SCRIPT [argument...])
# The test NAME, which runs a Python script in this folder that builds on tests/harness.py.
function(heddle_script_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  cmake_path(GET CUDAToolkit_NVCC_EXECUTABLE PARENT_PATH tools)
  set(environment HEDDLE=set:$<TARGET_FILE:heddle> PYTHONPATH=set:${PROJECT_SOURCE_DIR}/tests
    PATH=path_list_prepend:${tools})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION "${environment}" TIMEOUT 600)
endfunction()

# heddle_nvcc(OUTPUT INPUTS file... [FLAGS flag...])
# Makes OUTPUT, in this folder of the build, with plain nvcc. At most one input is a source file.
function(heddle_nvcc output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INPUTS;FLAGS")
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  if(arg_INPUTS MATCHES "\\.(cu|cpp)(;|$)")
    list(APPEND arg_FLAGS -MD -MF ${output}.d)
    set(depfile DEPFILE ${output}.d)
  endif()
  if(NOT arg_FLAGS MATCHES "(^|;)-(arch|gencode)")
    list(APPEND arg_FLAGS -arch=sm_90)
  endif()
  add_custom_command(OUTPUT ${output} DEPENDS ${arg_INPUTS} ${depfile} VERBATIM
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${arg_INPUTS} ${arg_FLAGS} -o ${output})
endfunction()

# heddle_enumerators(OUTPUT HEADER PATTERN)
# Writes a row `{value, "name"},` to OUTPUT, under src/ in the build, for each enumerator in the
# toolkit's HEADER whose name matches PATTERN.
function(heddle_enumerators output header pattern)
  find_file(path ${header} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(STRINGS ${path} rows REGEX "^ *${pattern} *= *[0-9]+")
  list(TRANSFORM rows REPLACE "^ *([A-Za-z0-9_]+) *= *([0-9]+).*" "{\\2, \"\\1\"},\n")
  string(JOIN "" text ${rows})
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/src/${output} CONTENT "${text}")
endfunction()
