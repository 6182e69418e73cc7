# The presets `asan` and `fuzz` build with clang under its sanitizers. clang-tidy reads the first.
set(HEDDLE_SANITIZE "" CACHE STRING "Sanitizers, as clang's -fsanitize takes them")
if(NOT HEDDLE_SANITIZE)
  # A sanitizer's own functions are in the executable, so only other builds can ask for this.
  add_link_options(LINKER:--no-undefined)
  return()
endif()

add_compile_options(-fsanitize=${HEDDLE_SANITIZE} -fno-sanitize-recover=all -gline-tables-only
  -fno-omit-frame-pointer -w)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${HEDDLE_SANITIZE})

# Parsing the common headers once halves the time of both the build and clang-tidy. One copy serves
# every target, whatever its own flags. The ordinary build is what shows a missing #include.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
add_compile_options("SHELL:-Xclang -fno-validate-pch")
file(GENERATE OUTPUT empty.cpp CONTENT "")
foreach(headers standard testing)
  add_library(${headers}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_precompile_headers(${headers}_headers PRIVATE cmake/precompiled/${headers}.h)
  target_link_libraries(${headers}_headers PRIVATE fmt::fmt)
endforeach()

function(heddle_share_headers parent)
  get_directory_property(folders DIRECTORY ${parent} SUBDIRECTORIES)
  foreach(folder ${folders})
    heddle_share_headers(${folder})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      get_target_property(type ${target} TYPE)
      get_target_property(sources ${target} SOURCES)
      if(type STREQUAL UTILITY OR sources MATCHES "\\.c(;|$)")
        continue()
      elseif(sources MATCHES "_test\\.cpp")
        target_precompile_headers(${target} REUSE_FROM testing_headers)
      elseif(sources MATCHES "\\.cpp")
        target_precompile_headers(${target} REUSE_FROM standard_headers)
      endif()
    endforeach()
  endforeach()
endfunction()
cmake_language(DEFER CALL heddle_share_headers ${PROJECT_SOURCE_DIR})
