find_package(CLI11 REQUIRED)

# The commands are a library, so that tests can call them.
file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER commands EXCLUDE REGEX "/main\\.cpp$")
add_library(ckptscope_commands STATIC ${commands})
target_compile_definitions(ckptscope_commands PRIVATE CKPTSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(ckptscope_commands PUBLIC ckptscope_core PRIVATE CLI11::CLI11)
precompile_headers(ckptscope_commands)
unity_build(ckptscope_commands)

# What both programs set up for their process. The sanitizers bring an allocator of their own.
add_library(ckptscope_process INTERFACE)
target_sources(ckptscope_process INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/descriptor_limit.cpp)
if(NOT CKPTSCOPE_SANITIZE)
    find_library(MIMALLOC mimalloc REQUIRED)
    target_sources(ckptscope_process INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/allocator.cpp)
    target_link_libraries(ckptscope_process INTERFACE ${MIMALLOC})
endif()

add_executable(ckptscope-cli cli/main.cpp)
target_link_libraries(ckptscope-cli PRIVATE ckptscope_process ckptscope_commands)

# The trainer's hook has the same path relative to bin/ in a build as in an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ckptscope)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/resources/hooks ${PROJECT_BINARY_DIR}/share/ckptscope/hooks SYMBOLIC)

# The options are a separate library, so that the man page can be generated from them.
add_library(ckptscope_desktop_options STATIC EXCLUDE_FROM_ALL desktop/options.cpp)
target_compile_definitions(ckptscope_desktop_options PRIVATE CKPTSCOPE_VERSION="${PROJECT_VERSION}")
# This code runs only once, and optimizing CLI11 is slow.
target_compile_options(ckptscope_desktop_options PRIVATE -Og)
target_link_libraries(ckptscope_desktop_options PRIVATE ckptscope_core CLI11::CLI11)

if(CKPTSCOPE_DESKTOP)
    add_executable(ckptscope desktop/main.cpp)
    target_compile_definitions(ckptscope PRIVATE CKPTSCOPE_VERSION="${PROJECT_VERSION}")
    target_link_libraries(ckptscope PRIVATE ckptscope_process ckptscope_ui ckptscope_desktop_options)
endif()
