find_package(GTest REQUIRED)
find_package(Threads REQUIRED)
find_package(leveldb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_library(RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

find_package(benchmark REQUIRED)
add_executable(ckptscope-bench bench/kernels.cpp bench/cancelling.cpp)
target_link_libraries(ckptscope-bench PRIVATE ckptscope_test_support benchmark::benchmark PkgConfig::hwy)

# Tests spend their time compiling, not running.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(ckptscope_test_support STATIC ${support})
target_compile_definitions(ckptscope_test_support PRIVATE CKPTSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ckptscope_test_support
    PUBLIC ckptscope_core ckptscope_protos GTest::gmock PRIVATE leveldb::leveldb)
unity_build(ckptscope_test_support)

file(GLOB_RECURSE core_tests CONFIGURE_DEPENDS core/*.cpp app/*.cpp)
add_executable(ckptscope-tests ${core_tests} layering_test.cpp main.cpp)
target_link_libraries(ckptscope-tests PRIVATE
    ckptscope_test_support ckptscope_commands nlohmann_json::nlohmann_json PkgConfig::hwy PkgConfig::isal
    PkgConfig::re2 ${RAPIDCHECK})
# The linker keeps the first copy of each template, which is to be core's optimized one.
target_link_options(ckptscope-tests PRIVATE LINKER:--whole-archive,$<TARGET_FILE:ckptscope_core>,--no-whole-archive)
add_dependencies(ckptscope-tests ckptscope-cli)
if(CKPTSCOPE_SANITIZE)
    target_compile_definitions(ckptscope-tests PRIVATE CKPTSCOPE_SANITIZED)
endif()
add_subdirectory(fuzz)
precompile_headers(ckptscope-tests <gmock/gmock.h>)
unity_build(ckptscope-tests FOLDERS tests/core)
gtest_discover_tests(ckptscope-tests DISCOVERY_MODE PRE_TEST)

# Runs a program's tests once more, with every call to the backend sent to a server.
function(add_test_through_serve name program)
    add_test(NAME ThroughServe.${name} COMMAND ${program} --gtest_brief=1)
    set_tests_properties(ThroughServe.${name} PROPERTIES
        COST 1000 TIMEOUT 1800 ENVIRONMENT CKPTSCOPE_TEST_THROUGH_SERVE=1)
endfunction()
add_test_through_serve(Commands ckptscope-tests)

add_subdirectory(library)

# These skip, with a message, where the Python has no TensorFlow, PyTorch, DeepSpeed or JAX.
set(runner ${CMAKE_CURRENT_SOURCE_DIR}/oracle_runner.py)
add_test(NAME Oracle COMMAND sh -c [[exec "${CKPTSCOPE_PYTHON:-python3}" -B "$0" oracle]] ${runner})
add_test(NAME OraclePyTorch
    COMMAND sh -c [[exec "${CKPTSCOPE_PYTORCH_PYTHON:-python3}" -B "$0" oracle_pytorch]] ${runner})
add_test(NAME OracleDeepSpeed
    COMMAND sh -c [[exec "${CKPTSCOPE_DEEPSPEED_PYTHON:-python3}" -B "$0" oracle_deepspeed]] ${runner})
add_test(NAME OracleJax COMMAND sh -c [[exec "${CKPTSCOPE_JAX_PYTHON:-python3}" -B "$0" oracle_jax]] ${runner})
set_tests_properties(Oracle OraclePyTorch OracleDeepSpeed OracleJax PROPERTIES
    SKIP_RETURN_CODE "77" COST 1000 TIMEOUT 1800 ENVIRONMENT CKPTSCOPE_CLI=$<TARGET_FILE:ckptscope-cli>)

# The self-contained program is not built with the sanitizers.
if(NOT CKPTSCOPE_SANITIZE)
    add_library(cut_connection MODULE cluster/cut_connection.cpp)
    target_link_libraries(cut_connection PRIVATE ${CMAKE_DL_LIBS})
    add_test(NAME Cluster COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cluster/runner.py ${PROJECT_BINARY_DIR})
    set_tests_properties(Cluster PROPERTIES SKIP_RETURN_CODE "77" COST 1000 TIMEOUT 1800)
endif()

if(CKPTSCOPE_DESKTOP)
    find_package(Qt6 REQUIRED COMPONENTS Test)
    file(GLOB ui_tests CONFIGURE_DEPENDS ui/*.cpp)
    add_executable(ckptscope-ui-tests ${ui_tests})
    target_link_libraries(ckptscope-ui-tests PRIVATE ckptscope_test_support ckptscope_ui Qt6::Test)
    precompile_headers(ckptscope-ui-tests <gmock/gmock.h> <QtWidgets> <QTest>)
    unity_build(ckptscope-ui-tests)
    add_dependencies(ckptscope-ui-tests ckptscope)
    gtest_discover_tests(ckptscope-ui-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
    add_test_through_serve(Window ckptscope-ui-tests)

    add_executable(ckptscope-window-bench bench/window.cpp)
    target_link_libraries(ckptscope-window-bench PRIVATE ckptscope_process ckptscope_ui Qt6::Test)
endif()
