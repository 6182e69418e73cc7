file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(sonames libcudart.so.12 libcudart.so.13 libcuda.so.1)
list(TRANSFORM sonames APPEND .cpp OUTPUT_VARIABLE forwarders)
add_custom_command(OUTPUT api.h exports.cpp calls.md ${forwarders} VERBATIM
  DEPENDS generate_exports.py aliases.txt ${sources}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_exports.py
    ${CMAKE_CXX_COMPILER} ${CMAKE_CURRENT_BINARY_DIR} ${CUDAToolkit_INCLUDE_DIRS})
heddle_enumerators(cuda/driver_error_names.inc cuda.h "CUDA_(SUCCESS|ERROR_[A-Z0-9_]+)")

# libheddle.so holds all the code and state. Its threads outlive any dlclose.
add_library(heddle_cuda SHARED ${sources} exports.cpp api.h)
target_link_libraries(heddle_cuda PRIVATE heddle_check heddle_profile ${CMAKE_DL_LIBS})
target_link_options(heddle_cuda PRIVATE LINKER:--as-needed,-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(heddle_cuda PROPERTIES OUTPUT_NAME heddle
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The libraries that programs ask for only jump into it.
add_custom_target(heddle_runtime)
foreach(soname ${sonames})
  add_library(${soname} SHARED ${soname}.cpp)
  set_target_properties(${soname} PROPERTIES PREFIX "" SUFFIX "" INSTALL_RPATH $ORIGIN)
  target_link_libraries(${soname} PRIVATE heddle_cuda)
  target_link_options(${soname} PRIVATE LINKER:--as-needed)
  if(soname MATCHES cudart)
    target_link_options(${soname} PRIVATE LINKER:--default-symver)
  endif()
  add_dependencies(heddle_runtime ${soname})
endforeach()
