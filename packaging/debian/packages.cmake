# `cpack -G DEB` makes a package of each component.

# The field is required. This address can belong to nobody.
set(CPACK_PACKAGE_CONTACT "ckptscope maintainers <maintainers@ckptscope.invalid>"
    CACHE STRING "The Debian packages' Maintainer field")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/conventions.cmake)
# Each description begins with a summary of its own.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SOURCE ckptscope)

set(about "ckptscope shows where a training run went NaN, what changed between two
saves and what is damaged. It reads the checkpoints of TensorFlow, Keras,
DeepRec, PyTorch, JAX, MindSpore and Paddle, and safetensors, GGUF and NumPy
files, without the framework.
")

set(CPACK_DEBIAN_CLI_PACKAGE_NAME ckptscope-cli)
# libcurl is loaded at run time, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_CLI_PACKAGE_DEPENDS libcurl4)
set(CPACK_DEBIAN_CLI_PACKAGE_RECOMMENDS "ca-certificates, openssh-client")
set(CPACK_DEBIAN_CLI_DESCRIPTION "inspector for machine-learning checkpoints (command line)
${about}
This package has the command line, sample runs, the trainer's hook and the
manual. It needs no Qt.")

set(CPACK_DEBIAN_DESKTOP_PACKAGE_NAME ckptscope)
# Qt loads its platform and SVG plugins and the fonts at run time, where dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_DESKTOP_PACKAGE_DEPENDS
    "ckptscope-cli (= ${PROJECT_VERSION}), qt6-qpa-plugins, libqt6svg6, fonts-inter, fonts-dejavu-core")
set(CPACK_DEBIAN_DESKTOP_PACKAGE_RECOMMENDS "qt6-wayland, hicolor-icon-theme, shared-mime-info")
set(CPACK_DEBIAN_DESKTOP_DESCRIPTION "inspector for machine-learning checkpoints
${about}
This package has the desktop program.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libckptscope1)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libcurl4)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "library that reads machine-learning checkpoints
${about}
This package has the shared library.")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libckptscope-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "libckptscope1 (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "library that reads machine-learning checkpoints (development files)
${about}
This package has the C++ header, the CMake package and an example.")

include(CPack)
