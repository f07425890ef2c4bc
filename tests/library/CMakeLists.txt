# These link nothing but the shared library, and so see what its users see.
add_executable(ckptscope-library-tests library_test.cpp)
target_compile_definitions(ckptscope-library-tests PRIVATE CKPTSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ckptscope-library-tests PRIVATE ckptscope::ckptscope GTest::gmock_main)
gtest_discover_tests(ckptscope-library-tests DISCOVERY_MODE PRE_TEST)

# For clang-tidy. The test below builds it as a user would.
add_executable(ckptscope-example EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/find_nan/find_nan.cpp)
target_link_libraries(ckptscope-example PRIVATE ckptscope::ckptscope)

# A sanitized library cannot be linked into a plain program.
if(NOT CKPTSCOPE_SANITIZE)
    add_test(NAME Installation COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/installation_test.py)
    set_property(TEST Installation PROPERTY ENVIRONMENT
        CKPTSCOPE_BUILD=${PROJECT_BINARY_DIR} CKPTSCOPE_DESKTOP=$<BOOL:${CKPTSCOPE_DESKTOP}>
        CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR} CXX=${CMAKE_CXX_COMPILER})
endif()
