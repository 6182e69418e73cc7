add_library(jit_harness STATIC harness.cpp random_kernel.cpp)
target_compile_options(jit_harness PRIVATE -O0)
target_include_directories(jit_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(jit_harness PUBLIC heddle_jit heddle_ptx)

heddle_unit_tests(jit DEPENDS jit_harness heddle_jit_codegen)
