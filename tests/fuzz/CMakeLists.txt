add_library(fuzz_targets STATIC targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC heddle_image)

# Other builds only compile the entry points, so that they are linted and stay whole.
add_library(fuzz_entry OBJECT fuzzer.cpp text_mutator.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
add_executable(form_seeds EXCLUDE_FROM_ALL form_seeds.cpp)
target_link_libraries(form_seeds PRIVATE conformance heddle_support)
if(HEDDLE_SANITIZE MATCHES fuzzer)
  target_compile_options(fuzz_entry PRIVATE -fno-sanitize=all)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzer form_seeds)
endif()

heddle_unit_tests(fuzz DEPENDS fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE INPUTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
