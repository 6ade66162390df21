# What every target of the project has in common.

function(dunlin_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${DUNLIN_WERROR}>:-Werror>)
endfunction()

# dunlin_library(name sources...) makes dunlin::name from include/ and src/ of the calling folder.
function(dunlin_library name)
  set(target dunlin_${name})
  add_library(${target} ${ARGN})
  add_library(dunlin::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR})
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
  dunlin_warnings(${target})
  install(TARGETS ${target} EXPORT dunlin-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

# dunlin_program(name SOURCES sources... LIBRARIES libraries...) joins the target "programs".
function(dunlin_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_link_libraries(${name} PRIVATE ${program_LIBRARIES})
  dunlin_warnings(${name})
  add_dependencies(programs ${name})
endfunction()
