cmake_minimum_required(VERSION 3.25)
project(ckptscope VERSION 0.1.0 DESCRIPTION "An inspector for machine-learning checkpoints" LANGUAGES CXX)

option(CKPTSCOPE_DESKTOP "Build the desktop program, which needs Qt 6" ON)
option(CKPTSCOPE_TESTS "Build the tests and benchmarks" ON)
option(CKPTSCOPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/toolchain.cmake)

add_subdirectory(core)
if(CKPTSCOPE_DESKTOP)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
if(CKPTSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
