heddle_library(report FOLDERS . findings page study DEPENDS heddle_record nlohmann_json::nlohmann_json)

find_file(HEDDLE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
find_file(HEDDLE_CHART_JS_LICENCE copyright PATHS /usr/share/doc/libjs-chart.js
  NO_DEFAULT_PATH REQUIRED)

# Sets VARIABLE to the contents of the files, one after another.
function(embed variable)
  set(whole "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    string(APPEND whole "${text}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${whole}" PARENT_SCOPE)
endfunction()

file(GLOB views CONFIGURE_DEPENDS page/views/*.js)
embed(page page/page.html)
embed(style page/page.css)
embed(scripts page/common.js ${views} page/main.js)
embed(charts ${HEDDLE_CHART_JS})
embed(licence ${HEDDLE_CHART_JS_LICENCE})
configure_file(page/assets.cpp.in assets.cpp @ONLY)
target_sources(heddle_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
