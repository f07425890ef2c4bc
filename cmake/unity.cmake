# Compiles a target's sources as one unit, so that headers are parsed and templates instantiated once. The names in
# the anonymous namespaces of a unit must therefore differ.
#
#   FOLDERS   each of these, with its subfolders, makes a unit of its own
#   APART     sources that are compiled by themselves
#
# CMake's own UNITY_BUILD includes by absolute paths, so a checkout in another folder would get nothing from ccache.
function(unity_build target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;APART")
    if(NOT CKPTSCOPE_UNITY)
        return()
    endif()
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
        if(name IN_LIST arg_APART)
            continue()
        endif()
        set(unit ${target})
        foreach(folder ${arg_FOLDERS})
            if(name MATCHES "^${folder}/")
                string(MAKE_C_IDENTIFIER ${folder} unit)
            endif()
        endforeach()
        list(APPEND units ${unit})
        string(APPEND includes_of_${unit} "#include \"${name}\"\n")
        set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
    endforeach()
    get_target_property(has_moc ${target} AUTOMOC)
    if(has_moc)
        set(mocs ${target}_autogen/mocs_compilation.cpp)
        string(APPEND includes_of_${target} "#include \"../${mocs}\"\n")
        set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${mocs} PROPERTIES HEADER_FILE_ONLY ON)
    endif()
    list(REMOVE_DUPLICATES units)
    foreach(unit ${units})
        set(file ${CMAKE_CURRENT_BINARY_DIR}/units/${unit}.cpp)
        file(CONFIGURE OUTPUT ${file} CONTENT "${includes_of_${unit}}" @ONLY)
        target_sources(${target} PRIVATE ${file})
    endforeach()
endfunction()

# For a build file by file. A few large units would not win back what precompiling costs.
function(precompile_headers target)
    if(NOT CKPTSCOPE_UNITY)
        target_precompile_headers(${target} PRIVATE
            <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span>
            <stop_token> <string> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
    endif()
endfunction()
