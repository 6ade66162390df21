# What every target of the project has in common.

function(dunlin_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${DUNLIN_WERROR}>:-Werror>)
endfunction()

# g++ stops inlining once a large unit has grown by 40%, which in a unity build adds a tenth to a request's instructions.
function(dunlin_inline_freely target)
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE --param=large-unit-insns=10000000)
  endif()
endfunction()

# dunlin_library(name sources...) makes dunlin::name from include/, internal/ and src/ of the calling folder.
function(dunlin_library name)
  set(target dunlin_${name})
  add_library(${target} ${ARGN})
  add_library(dunlin::${name} ALIAS ${target})
  # The whole version is in the soname, since no release keeps the binary interface of another.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION})
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             PRIVATE src ${PROJECT_SOURCE_DIR})
  dunlin_warnings(${target})
  dunlin_inline_freely(${target})
endfunction()

# dunlin_embed(target namespace folder) gives the target <embedded/NAME.hpp>, where NAME is the namespace's last part.
# That has each text file of the folder as a string_view: page.css becomes namespace::page_css.
function(dunlin_embed target namespace folder)
  set(constants "")
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*)
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${path} text)
    string(APPEND constants "inline constexpr std::string_view ${name} = R\"embedded(${text})embedded\";\n")
  endforeach()
  string(REGEX REPLACE ".*::" "" header ${namespace})
  file(CONFIGURE OUTPUT generated/embedded/${header}.hpp @ONLY
       CONTENT "#pragma once\n#include <string_view>\nnamespace @namespace@ {\n@constants@}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# dunlin_program(name SOURCES sources... LIBRARIES libraries...) joins the target "programs".
function(dunlin_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_link_libraries(${name} PRIVATE ${program_LIBRARIES})
  dunlin_warnings(${name})
  add_dependencies(programs ${name})
endfunction()
