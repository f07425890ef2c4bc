include(CMakePackageConfigHelpers)

add_library(ckptscope_library SHARED checkpoint.cpp comparison.cpp errors.cpp variable.cpp)
add_library(ckptscope::ckptscope ALIAS ckptscope_library)
# SOVERSION 1 matches ckptscope::v1. It stays the same while releases only add to the API.
set_target_properties(ckptscope_library PROPERTIES
    OUTPUT_NAME ckptscope EXPORT_NAME ckptscope SOVERSION 1 VERSION 1.${PROJECT_VERSION}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(ckptscope_library PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ckptscope_library INTERFACE cxx_std_17)
target_link_libraries(ckptscope_library PRIVATE ckptscope_core)
unity_build(ckptscope_library)
target_link_options(ckptscope_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ckptscope)
write_basic_package_version_file(ckptscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS ckptscope_library EXPORT ckptscope LIBRARY COMPONENT library NAMELINK_COMPONENT development)
install(EXPORT ckptscope NAMESPACE ckptscope:: FILE ckptscope-targets.cmake DESTINATION ${package}
        COMPONENT development)
install(FILES ckptscope-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ckptscope-config-version.cmake
        DESTINATION ${package} COMPONENT development)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/ckptscope COMPONENT development)
