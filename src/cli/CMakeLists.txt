# Commands register themselves, so their objects go straight into the executable.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle ${sources})
target_link_libraries(heddle PRIVATE heddle_cc heddle_findings heddle_report heddle_sass CLI11::CLI11)
add_dependencies(heddle heddle_shim)
# Optimising CLI11 would add half a minute to the build and save microseconds.
set_source_files_properties(main.cpp manual.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
