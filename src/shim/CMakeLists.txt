# The shim is loaded into every process under `heddle run`, in a link namespace of its own with its
# own copy of each library it needs. So it needs only the C library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle_shim MODULE ${sources})
target_link_libraries(heddle_shim PRIVATE heddle_support)
target_link_options(heddle_shim PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--as-needed,--gc-sections,--exclude-libs,ALL,-z,now)
