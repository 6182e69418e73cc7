heddle_library(findings FOLDERS findings DEPENDS heddle_support nlohmann_json::nlohmann_json)
# Optimising the JSON library would only slow the build.
set_source_files_properties(findings/json.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Of the code generator it takes only rewrites of the IR, which need no LLVM.
heddle_library(check DEPENDS heddle_findings heddle_device heddle_jit_codegen ${CMAKE_DL_LIBS})
