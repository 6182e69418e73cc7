heddle_nvcc(scenes INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/scenes.cu FLAGS -w --default-stream per-thread)
add_custom_target(cuda_fixtures ALL DEPENDS scenes)
heddle_script_test(cuda.runtime runtime_test.py
  ${CMAKE_CURRENT_BINARY_DIR}/scenes ${PROJECT_BINARY_DIR}/src/cuda/calls.md
  ${PROJECT_SOURCE_DIR}/docs/compatibility.md ${CUDAToolkit_LIBRARY_DIR})
heddle_script_test(cuda.null_arguments null_arguments_test.py)
heddle_script_test(cuda.toolchains toolchains_test.py ${PROJECT_SOURCE_DIR}/.deps)
