heddle_library(report DEPENDS heddle_record nlohmann_json::nlohmann_json)
