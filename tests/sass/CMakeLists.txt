heddle_nvcc(machine_only INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/machine_only.cu
  FLAGS -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=sm_80
    -gencode=arch=compute_90,code=sm_90)
heddle_nvcc(machine_only_debug INPUTS ${CMAKE_CURRENT_SOURCE_DIR}/machine_only.cu
  FLAGS -G -gencode=arch=compute_90,code=sm_90)
add_custom_target(sass_programs ALL DEPENDS machine_only machine_only_debug)
heddle_script_test(sass.choice choice_test.py ${CMAKE_CURRENT_BINARY_DIR}/machine_only)

function(replay_programs name pattern)
  heddle_script_test(sass.${name} recordings_test.py
    ${PROJECT_BINARY_DIR}/tests/programs ${PROJECT_SOURCE_DIR}/tests/programs ${pattern})
endfunction()
foreach(group applications cases tensor workloads)
  replay_programs(${group} ${group}/*)
endforeach()
replay_programs(dynamic_parallelism api/dynamic_parallelism)
