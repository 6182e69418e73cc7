# One kernel, compiled three times and linked many ways, since linking is cheap.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/squares.cu)
set(main ${CMAKE_CURRENT_SOURCE_DIR}/print_sum.c)
set(object ${CMAKE_CURRENT_BINARY_DIR}/squares.o)
set(library ${CMAKE_CURRENT_BINARY_DIR}/libsquares.so)

heddle_nvcc(${object} INPUTS ${source} FLAGS -c -Xcompiler -fPIC)
heddle_nvcc(plain INPUTS ${main} ${source} FLAGS -no-compress)
heddle_nvcc(lz4 INPUTS ${main} ${source} FLAGS -Xfatbin=-compress-all --compress-mode=speed)
heddle_nvcc(default INPUTS ${main} ${object})
heddle_nvcc(no_pie INPUTS ${main} ${object} FLAGS -Xcompiler -no-pie)
heddle_nvcc(all_static INPUTS ${main} ${object} FLAGS -Xcompiler -static -Xlinker --no-warnings)
heddle_nvcc(shared_runtime INPUTS ${main} ${object}
  FLAGS -cudart shared -Xlinker --disable-new-dtags,-rpath,${CUDAToolkit_LIBRARY_DIR})
heddle_nvcc(${library} INPUTS ${object} FLAGS -shared)

add_executable(linked ${main})
target_link_libraries(linked PRIVATE ${library})
add_library(large_tls MODULE large_tls.c)
set_target_properties(linked large_tls PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_custom_target(shim_fixtures ALL DEPENDS plain lz4 default no_pie all_static shared_runtime ${library})
add_dependencies(linked shim_fixtures)
heddle_script_test(shim.take_over take_over_test.py
  ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_COMMAND} ${CUDAToolkit_LIBRARY_DIR})
