# `make tsan`: the code that threads share, compiled again under ThreadSanitizer. What it calls to
# read and compile kernels comes from the ordinary build.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${src}/cuda/*.cpp ${src}/device/*.cpp
  ${src}/jit/runtime/*.cpp ${src}/jit/compile.cpp ${src}/jit/executor.cpp)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp ../device/*_test.cpp)
if(HEDDLE_SANITIZE)
  # Sanitizers do not mix, so this is an ordinary unit test there.
  heddle_unit_tests(threads DEPENDS libcuda.so.1 CUDA::toolkit Threads::Threads)
  return()
endif()

set(exports
  ${PROJECT_BINARY_DIR}/src/cuda/exports.cpp ${PROJECT_BINARY_DIR}/src/cuda/libcuda.so.1.cpp)
set_source_files_properties(${exports} PROPERTIES GENERATED ON)
add_executable(threads_test EXCLUDE_FROM_ALL ${sources} ${exports} ${tests})
set_target_properties(threads_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(threads_test heddle_cuda)
target_compile_options(threads_test PRIVATE -O0 -g1 -w -fsanitize=thread)
target_precompile_headers(threads_test PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled/standard.h)
target_compile_definitions(threads_test PRIVATE $<TARGET_PROPERTY:heddle_cuda,COMPILE_DEFINITIONS>)
target_include_directories(threads_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_options(threads_test PRIVATE -fsanitize=thread)
get_target_property(libraries heddle_cuda LINK_LIBRARIES)
target_link_libraries(threads_test PRIVATE ${libraries} GTest::gmock GTest::gtest_main)
