heddle_library(cc DEPENDS heddle_image)
