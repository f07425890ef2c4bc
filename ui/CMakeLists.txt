file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(ckptscope_ui STATIC ${sources})
set_target_properties(ckptscope_ui PROPERTIES AUTOMOC ON AUTOGEN_ORIGIN_DEPENDS OFF)
target_compile_definitions(ckptscope_ui PUBLIC QT_NO_KEYWORDS)
target_link_libraries(ckptscope_ui PUBLIC ckptscope_core Qt6::Widgets PRIVATE Qt6::Svg)
precompile_headers(ckptscope_ui <QtWidgets>)
unity_build(ckptscope_ui)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB icons CONFIGURE_DEPENDS ${resources}/icons/*.svg)
qt_add_resources(ckptscope_ui resources PREFIX / BASE ${resources} FILES ${icons} ${resources}/style.qss)

# The samples and the manual have the same paths relative to bin/ in a build as in an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ckptscope/manual)
foreach(part README.md CHANGELOG.md docs)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${part} ${PROJECT_BINARY_DIR}/share/ckptscope/manual/${part} SYMBOLIC)
endforeach()
file(CREATE_LINK ${resources}/samples ${PROJECT_BINARY_DIR}/share/ckptscope/samples SYMBOLIC)
