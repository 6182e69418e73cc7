heddle_unit_tests(arch DEPENDS heddle_arch CUDA::toolkit)
