include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dunlin)
install(EXPORT dunlin-targets NAMESPACE dunlin:: DESTINATION ${config_dir})

# Debian 12 has no llhttp that will do, so the package brings the one that it was built with.
install(FILES ${DUNLIN_LLHTTP_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/dunlin RENAME libllhttp.a)

configure_package_config_file(cmake/dunlin-config.cmake.in dunlin-config.cmake INSTALL_DESTINATION ${config_dir})
write_basic_package_version_file(dunlin-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dunlin-config.cmake ${PROJECT_BINARY_DIR}/dunlin-config-version.cmake
        DESTINATION ${config_dir})
