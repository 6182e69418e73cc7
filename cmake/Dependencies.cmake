find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
if(NOT CUDAToolkit_ROOT AND EXISTS ${PROJECT_SOURCE_DIR}/.deps/cuda)
  set(CUDAToolkit_ROOT ${PROJECT_SOURCE_DIR}/.deps/cuda) # From scripts/setup.sh
endif()
find_package(CUDAToolkit 13 REQUIRED)
# Only its headers are used. Its folder of libraries would end up in our run-time search paths.
set_property(TARGET CUDA::toolkit PROPERTY INTERFACE_LINK_DIRECTORIES "")
find_package(OpenCL)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

find_program(LLVM_CONFIG REQUIRED
  NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config)
execute_process(COMMAND ${LLVM_CONFIG} --cmakedir
  OUTPUT_VARIABLE LLVM_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(LLVM REQUIRED CONFIG)
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "Heddle needs LLVM 19 or newer, and ${LLVM_CONFIG} is ${LLVM_VERSION}")
endif()
# Debian's LLVM names its library through a link that only the -dev package has.
get_target_property(configuration LLVM IMPORTED_CONFIGURATIONS)
get_target_property(library LLVM IMPORTED_LOCATION_${configuration})
file(REAL_PATH ${library} library)
set_property(TARGET LLVM PROPERTY IMPORTED_LOCATION_${configuration} ${library})
