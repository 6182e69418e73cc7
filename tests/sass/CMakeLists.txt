heddle_nvcc(machine_only INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/machine_only.cu
  FLAGS -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=sm_80
    -gencode=arch=compute_90,code=sm_90)
add_custom_target(sass_programs ALL DEPENDS machine_only)
heddle_script_test(sass.choice choice_test.py ${CMAKE_CURRENT_BINARY_DIR}/machine_only)

# These programs hold an sm_90 cubin beside their PTX.
foreach(group cases workloads)
  heddle_script_test(sass.${group} recordings_test.py
    ${PROJECT_BINARY_DIR}/tests/programs/${group} ${PROJECT_SOURCE_DIR}/tests/programs/${group})
endforeach()
