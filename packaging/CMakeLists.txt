# What is installed besides the library, in the components `cli` and `desktop`.
find_package(CLI11 REQUIRED)

add_executable(ckptscope-manual manual/completion.cpp manual/main.cpp manual/man_page.cpp manual/outline.cpp)
set_target_properties(ckptscope-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(ckptscope-manual PRIVATE CKPTSCOPE_VERSION="${PROJECT_VERSION}")
# It spends its time compiling, not running.
target_compile_options(ckptscope-manual PRIVATE -O0)
target_link_libraries(ckptscope-manual PRIVATE ckptscope_commands ckptscope_desktop_options CLI11::CLI11)
unity_build(ckptscope-manual)

set(written ${CMAKE_CURRENT_BINARY_DIR})
foreach(program ckptscope ckptscope-cli)
    list(APPEND manuals ${program}.1 ${program}.bash ${program}.zsh ${program}.fish)
endforeach()
add_custom_command(
    OUTPUT ${manuals}
    COMMAND ckptscope-manual ${CMAKE_CURRENT_SOURCE_DIR}/manual ${written}
    DEPENDS ckptscope-manual manual/ckptscope.roff manual/ckptscope-cli.roff
    COMMENT "Writing manual pages and shell completions" VERBATIM)

# All that is installed, without the tests.
add_custom_target(installable ALL DEPENDS ${manuals})
add_dependencies(installable ckptscope_library)

# The programs look for share/ckptscope beside their own folder, so neither place can be set apart.
function(install_program program component)
    add_dependencies(installable ${program})
    install(TARGETS ${program} DESTINATION bin COMPONENT ${component})
    install(FILES ${written}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
    install(FILES ${written}/${program}.bash DESTINATION share/bash-completion/completions RENAME ${program}
            COMPONENT ${component})
    install(FILES ${written}/${program}.zsh DESTINATION share/zsh/site-functions RENAME _${program}
            COMPONENT ${component})
    install(FILES ${written}/${program}.fish DESTINATION share/fish/vendor_completions.d COMPONENT ${component})
endfunction()

set(resources ${PROJECT_SOURCE_DIR}/resources)
install_program(ckptscope-cli cli)
install(FILES ${resources}/hooks/ckptscope_hook.py DESTINATION share/ckptscope/hooks COMPONENT cli)
install(DIRECTORY ${resources}/samples DESTINATION share/ckptscope COMPONENT cli)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/ckptscope-cli
        COMPONENT cli)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/ckptscope-cli COMPONENT cli
        FILES_MATCHING PATTERN *.md PATTERN *.png)

# The self-contained command line, which the programs copy to hosts that lack it. A sanitized one would not run there.
if(NOT CKPTSCOPE_SANITIZE)
    add_executable(ckptscope-launcher standalone/launcher.cpp)
    set_target_properties(ckptscope-launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_options(ckptscope-launcher PRIVATE -static LINKER:--gc-sections)
    set(standalone ${PROJECT_BINARY_DIR}/lib/ckptscope/ckptscope-cli-standalone.tar.gz)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ckptscope)
    add_custom_command(
        OUTPUT ${standalone}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/standalone/bundle
                $<TARGET_FILE:ckptscope-cli> $<TARGET_FILE:ckptscope-launcher> ${standalone}
        DEPENDS ckptscope-cli ckptscope-launcher standalone/bundle
        COMMENT "Packing the self-contained ckptscope-cli" VERBATIM)
    add_custom_target(standalone DEPENDS ${standalone})
    add_dependencies(installable standalone)
    install(FILES ${standalone} DESTINATION lib/ckptscope COMPONENT cli)
endif()

if(CKPTSCOPE_DESKTOP)
    install_program(ckptscope desktop)
    # The program has a copy of its own, because a system may leave out share/doc.
    install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/ckptscope/manual
            COMPONENT desktop)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/ckptscope/manual COMPONENT desktop
            FILES_MATCHING PATTERN *.md PATTERN *.png)
    install(FILES ${resources}/icons/ckptscope.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT desktop)
    install(FILES desktop/ckptscope.desktop DESTINATION share/applications COMPONENT desktop)
    install(FILES desktop/ckptscope.xml DESTINATION share/mime/packages COMPONENT desktop)
    install(FILES desktop/local.ckptscope.ckptscope.metainfo.xml DESTINATION share/metainfo COMPONENT desktop)
endif()

include(debian/packages.cmake)
