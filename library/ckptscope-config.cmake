# Gives the target ckptscope::ckptscope. The library's own dependencies are private, so none is looked for.
include("${CMAKE_CURRENT_LIST_DIR}/ckptscope-targets.cmake")
