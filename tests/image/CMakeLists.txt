heddle_unit_tests(image DEPENDS heddle_image)
target_compile_definitions(image_test PRIVATE TOOLKIT_BIN="${CUDAToolkit_BIN_DIR}")
