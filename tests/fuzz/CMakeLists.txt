add_library(fuzz_targets STATIC targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC heddle_image)

# Other builds only compile the entry point, so that it is linted and stays whole.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(HEDDLE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

heddle_unit_tests(fuzz DEPENDS fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE INPUTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
