# Optimised, since it makes and digests millions of values.
add_library(conformance STATIC batch.cpp bounds.cpp forms.cpp values.cpp)
target_include_directories(conformance PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

heddle_unit_tests(conformance DEPENDS conformance jit_harness)
target_compile_definitions(conformance_test PRIVATE CONFORMANCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

# Only for a machine with a GPU.
if(TARGET CUDA::cuda_driver)
  add_executable(conformance_record EXCLUDE_FROM_ALL record.cpp)
  target_link_libraries(conformance_record PRIVATE conformance CUDA::cuda_driver)
endif()
