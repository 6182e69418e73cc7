heddle_library(jit FOLDERS . runtime texture_unit DEPENDS heddle_ir Threads::Threads)
# The texture unit passes vectors only between its own inline functions.
target_compile_options(heddle_jit PRIVATE -Wno-psabi)
# Scratch rows and slots hold whatever type the compiled code put there.
target_compile_options(heddle_jit PRIVATE -fno-strict-aliasing)

heddle_library(jit_codegen FOLDERS llvm ops plan codegen DEPENDS heddle_ir LLVM)
target_include_directories(heddle_jit_codegen SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})

add_library(heddle-codegen MODULE module/entry.cpp)
target_link_libraries(heddle-codegen PRIVATE heddle_jit_codegen)
add_dependencies(heddle_jit heddle-codegen)
