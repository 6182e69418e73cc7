heddle_library(device DEPENDS heddle_arch heddle_image heddle_jit CUDA::toolkit Threads::Threads)

heddle_enumerators(device/error_names.inc driver_types.h "cuda(Success|Error[A-Za-z0-9]+)")
target_include_directories(heddle_device PUBLIC ${PROJECT_BINARY_DIR}/src)
