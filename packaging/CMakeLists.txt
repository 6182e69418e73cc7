# The installed tree, which can be moved anywhere, and its Debian package.
install(TARGETS heddle)
install(TARGETS heddle_cuda heddle_shim heddle-codegen libcudart.so.12 libcudart.so.13 libcuda.so.1
  DESTINATION lib/heddle)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
  DESTINATION share/doc/heddle)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE copyright
  DESTINATION share/doc/heddle)
install(FILES ${HEDDLE_CHART_JS_LICENCE} DESTINATION share/doc/heddle RENAME copyright.chart.js)

# Set-up's copy goes with an installation on this machine. It is NVIDIA's, so no package has it.
install(PROGRAMS ${PROJECT_SOURCE_DIR}/.deps/nvdisasm/bin/nvdisasm DESTINATION lib/heddle
  COMPONENT unpackaged OPTIONAL)
# After an installation through sudo this is root's, and could not be written again.
install(CODE "file(REMOVE [[${PROJECT_BINARY_DIR}/install_manifest.txt]])" COMPONENT unpackaged)

# The command describes itself, so these cannot go stale.
foreach(kind man bash zsh)
  add_custom_command(OUTPUT heddle.${kind} DEPENDS heddle VERBATIM
    COMMAND env -u HEDDLE_GPU $<TARGET_FILE:heddle> --generate ${kind} > heddle.${kind})
endforeach()
add_custom_command(OUTPUT heddle.1.gz changelog.gz VERBATIM
  DEPENDS heddle.man ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  COMMAND gzip -9nc heddle.man > heddle.1.gz
  COMMAND gzip -9nc ${PROJECT_SOURCE_DIR}/CHANGELOG.md > changelog.gz)
add_custom_target(manual ALL DEPENDS heddle.1.gz changelog.gz heddle.bash heddle.zsh)
set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/heddle.1.gz DESTINATION share/man/man1)
install(FILES ${made}/changelog.gz DESTINATION share/doc/heddle)
install(FILES ${made}/heddle.bash DESTINATION share/bash-completion/completions RENAME heddle)
# zsh searches the first of these under /usr, and the second under /usr/local.
install(FILES ${made}/heddle.zsh DESTINATION share/zsh/vendor-completions RENAME _heddle)
install(FILES ${made}/heddle.zsh DESTINATION share/zsh/site-functions RENAME _heddle
  COMPONENT unpackaged)

# The CMake package is in the build folder too, which so serves as a prefix.
include(CMakePackageConfigHelpers)
set(package ${PROJECT_BINARY_DIR}/lib/cmake/Heddle)
configure_file(HeddleConfig.cmake ${package}/HeddleConfig.cmake COPYONLY)
configure_file(HeddleTests.cmake.in ${package}/HeddleTests.cmake.in COPYONLY)
write_basic_package_version_file(${package}/HeddleConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(DIRECTORY ${package} DESTINATION lib/cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME heddle)
set(CPACK_PACKAGE_CONTACT "The Heddle developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "NVIDIA GPU in software")
set(CPACK_PACKAGE_DESCRIPTION "Runs unmodified CUDA programs on a CPU, finds their memory errors
and races, and models their timing on NVIDIA's boards. It needs no
GPU or driver.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Heddle Unspecified /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
  GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS binutils) # addr2line names the host's lines in findings.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cuda-nvcc-13-0 | nvidia-cuda-toolkit, cuda-nvdisasm-13-0")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
