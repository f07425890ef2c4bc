# Defines the target ckptscope::ckptscope. Its dependencies are private, so none needs to be found.
include("${CMAKE_CURRENT_LIST_DIR}/ckptscope-targets.cmake")
