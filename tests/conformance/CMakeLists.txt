# Optimised, since it makes and digests millions of values. Its users link a CUDA driver.
add_library(conformance STATIC batch.cpp bounds.cpp device.cpp digests.cpp forms.cpp values.cpp)
target_include_directories(conformance PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(conformance SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(conformance PUBLIC fmt::fmt)

heddle_unit_tests(conformance DEPENDS conformance libcuda.so.1 heddle_sass heddle_ptx)
target_sources(conformance_test PRIVATE replay.cpp)
target_compile_definitions(conformance_test PRIVATE CONFORMANCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

# Only for a machine with a GPU.
if(TARGET CUDA::cuda_driver)
  add_executable(conformance_record EXCLUDE_FROM_ALL record.cpp)
  target_link_libraries(conformance_record PRIVATE conformance CUDA::cuda_driver)
endif()
