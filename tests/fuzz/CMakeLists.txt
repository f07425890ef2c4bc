file(GLOB specimens CONFIGURE_DEPENDS *specimen*.cpp)
add_library(ckptscope_specimens STATIC ${specimens} envelopes.cpp uses.cpp)
target_link_libraries(ckptscope_specimens PUBLIC ckptscope_test_support PRIVATE ckptscope_commands nlohmann_json::nlohmann_json zstd)
unity_build(ckptscope_specimens)

target_sources(ckptscope-tests PRIVATE damage_test.cpp editors_test.cpp)
target_link_libraries(ckptscope-tests PRIVATE ckptscope_specimens)

# Only Clang has libFuzzer. With any compiler, the linter sees this file.
add_library(ckptscope_fuzzer OBJECT fuzzer.cpp)
target_link_libraries(ckptscope_fuzzer PUBLIC ckptscope_specimens)
if(CKPTSCOPE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_executable(ckptscope-fuzz)
    target_link_libraries(ckptscope-fuzz PRIVATE ckptscope_fuzzer)
    target_link_options(ckptscope-fuzz PRIVATE -fsanitize=fuzzer)
endif()
