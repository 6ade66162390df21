# tests/delivery also builds this as a project of its own, against the installed package.
cmake_minimum_required(VERSION 3.25)
project(ordinary LANGUAGES CXX)

if(NOT TARGET dunlin::http)
  find_package(dunlin REQUIRED)
endif()

add_library(ordinary-library SHARED library.cpp)
add_executable(ordinary-server server.cpp)
target_link_libraries(ordinary-server PRIVATE dunlin::http ordinary-library ${CMAKE_DL_LIBS})

add_library(plugin MODULE plugin.cpp)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:ordinary-server>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(plugin PRIVATE -mtls-dialect=trad) # as docs/ordinary-cpp.md asks
endif()
add_dependencies(ordinary-server plugin)
