cmake_minimum_required(VERSION 3.16)
project(find_nan LANGUAGES CXX)

find_package(ckptscope 0.1 REQUIRED)

add_executable(find_nan find_nan.cpp)
target_link_libraries(find_nan PRIVATE ckptscope::ckptscope)
