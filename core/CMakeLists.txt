find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(leveldb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(curl REQUIRED libcurl)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(acl REQUIRED IMPORTED_TARGET libacl)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)
find_package(utf8cpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# A .proto file lies beside the code that uses it.
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(proto ${protos})
    string(REPLACE ".proto" ".pb" stem ${generated}/${proto})
    add_custom_command(
        OUTPUT ${stem}.cc ${stem}.h
        COMMAND protobuf::protoc --cpp_out=${generated} -I ${PROJECT_SOURCE_DIR} ${proto}
        DEPENDS ${PROJECT_SOURCE_DIR}/${proto})
    list(APPEND proto_sources ${stem}.cc)
endforeach()
add_custom_target(ckptscope_proto_sources DEPENDS ${proto_sources})
add_library(ckptscope_protos STATIC ${proto_sources})
add_dependencies(ckptscope_protos ckptscope_proto_sources)
target_compile_options(ckptscope_protos PRIVATE -w)
target_include_directories(ckptscope_protos SYSTEM PUBLIC ${generated})
target_link_libraries(ckptscope_protos PUBLIC protobuf::libprotobuf)

file(GLOB_RECURSE protocol_headers CONFIGURE_DEPENDS
    base/*.h model/*.h backend/protocol/*.h backend/protocol/*.proto)
list(APPEND protocol_headers backend/backend.h backend/changes.h backend/slurm/work.h io/storage.h)
add_custom_command(
    OUTPUT ${generated}/protocol_version.cpp
    COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} "-DHEADERS=${protocol_headers}"
            -DOUT=${generated}/protocol_version.cpp -P ${PROJECT_SOURCE_DIR}/cmake/protocol_version.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${protocol_headers} ${PROJECT_SOURCE_DIR}/CMakeLists.txt VERBATIM)
target_sources(ckptscope_protos PRIVATE ${generated}/protocol_version.cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ckptscope_core STATIC ${sources})
target_include_directories(ckptscope_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ckptscope_core
    PUBLIC fmt::fmt Threads::Threads
    PRIVATE ckptscope_protos Eigen3::Eigen leveldb::leveldb nlohmann_json::nlohmann_json
            PkgConfig::hwy PkgConfig::isal PkgConfig::md PkgConfig::re2 PkgConfig::snappy PkgConfig::xxhash
            PkgConfig::zstd PkgConfig::pugixml PkgConfig::acl PkgConfig::rapidjson utf8cpp
            ${CSV_LIBRARY} ${CMAKE_DL_LIBS})
# libcurl is loaded at run time, so only its headers are needed here.
target_include_directories(ckptscope_core SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
# Both go into the shared library, which exports none of their names.
set_target_properties(ckptscope_core ckptscope_protos PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
precompile_headers(ckptscope_core)
# Eigen is about a hundred times slower without optimisation. Its few LGPL parts are left out.
set_source_files_properties(analysis/matrix/spectrum.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-g0" COMPILE_DEFINITIONS "EIGEN_MPL2_ONLY;EIGEN_NO_DEBUG" SKIP_PRECOMPILE_HEADERS ON)
# bitsandbytes rounds a product before it adds to it, which a fused multiply-add would not.
set_source_files_properties(formats/pytorch/quantized/bitsandbytes_weights.cpp PROPERTIES
    COMPILE_OPTIONS -ffp-contract=off SKIP_PRECOMPILE_HEADERS ON)
# At -O2, GCC vectorises few of the loops that unpack bits.
set_source_files_properties(formats/gguf/block_decoders.cpp PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3> SKIP_PRECOMPILE_HEADERS ON)

# Highway compiles its files once for each instruction set, by including them again.
set(kernels kernels.cpp binning.cpp matrices.cpp widening.cpp)
list(TRANSFORM kernels PREPEND core/analysis/scan/kernels/)
unity_build(ckptscope_core FOLDERS core/analysis core/backend core/edit core/formats
        core/formats/gguf core/formats/keras core/formats/orbax core/formats/pytorch/quantized
    APART ${kernels} core/archive/planes.cpp core/analysis/matrix/spectrum.cpp
        core/formats/gguf/block_decoders.cpp core/formats/pytorch/quantized/bitsandbytes_weights.cpp)
