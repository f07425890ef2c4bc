# CPack runs this on the staged files, to give them what Debian expects and a plain installation does not.

function(compress path)
    execute_process(COMMAND gzip -9 --no-name --force ${path} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(NOT CPACK_GENERATOR STREQUAL "DEB")
    return()
endif()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
foreach(component ${CPACK_COMPONENTS_ALL})
    set(stage ${CPACK_TEMPORARY_DIRECTORY}/${component})
    set(share ${stage}/usr/share)

    file(GLOB pages ${share}/man/man1/*.1)
    foreach(page ${pages})
        compress(${page})
    endforeach()

    if(EXISTS ${share}/zsh/site-functions)
        file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    endif()

    string(TOUPPER ${component} upper)
    set(changelog ${share}/doc/${CPACK_DEBIAN_${upper}_PACKAGE_NAME}/changelog)
    file(WRITE ${changelog} "ckptscope (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
                            "  * Built from the sources of version ${CPACK_PACKAGE_VERSION}.\n\n"
                            " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
    compress(${changelog})

    # The builder's umask must not decide who may read the files.
    execute_process(COMMAND chmod -R u=rwX,go=rX ${stage} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
