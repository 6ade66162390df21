# What `cmake --install` puts in a prefix. Nothing in it names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dunlin)
set(data_dir ${CMAKE_INSTALL_DATADIR}/dunlin)

foreach(name IN ITEMS core net http)
  install(TARGETS dunlin_${name} EXPORT dunlin-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${name}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(EXPORT dunlin-targets NAMESPACE dunlin:: DESTINATION ${config_dir})

# The optional libraries are exported apart, so that a project which does not ask for one needs no protobuf or libpq.
if(DUNLIN_GRPC)
  install(TARGETS dunlin_grpc protoc-gen-dunlin EXPORT dunlin-grpc-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY http/grpc/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT dunlin-grpc-targets NAMESPACE dunlin:: DESTINATION ${config_dir})
  install(FILES cmake/GrpcLibrary.cmake DESTINATION ${config_dir})
  set_target_properties(dunlin_grpc PROPERTIES INSTALL_RPATH $ORIGIN)
endif()

foreach(name IN ITEMS postgres redis)
  if(TARGET dunlin_${name})
    install(TARGETS dunlin_${name} EXPORT dunlin-${name}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY net/${name}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT dunlin-${name}-targets NAMESPACE dunlin:: DESTINATION ${config_dir})
    set_target_properties(dunlin_${name} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
endforeach()

if(BUILD_SHARED_LIBS)
  set_target_properties(dunlin_net dunlin_http PROPERTIES INSTALL_RPATH $ORIGIN)
else()
  # Debian 12 has no llhttp that will do, so the package brings the one that it was built with.
  install(FILES ${DUNLIN_LLHTTP_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/dunlin RENAME libllhttp.a)
endif()

if(DUNLIN_BUILD_PROGRAMS)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(dunlin-demo dunlin-load PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
  endif()
  install(TARGETS dunlin-demo dunlin-load)
endif()

configure_package_config_file(cmake/dunlin-config.cmake.in dunlin-config.cmake INSTALL_DESTINATION ${config_dir})
write_basic_package_version_file(dunlin-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dunlin-config.cmake ${PROJECT_BINARY_DIR}/dunlin-config-version.cmake
        DESTINATION ${config_dir})

install(FILES tools/dunlin-gdb.py DESTINATION ${data_dir})
install(DIRECTORY deploy examples/shortener examples/starter DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS
        PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
