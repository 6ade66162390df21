# dunlin-core.pc, dunlin-net.pc and dunlin-http.pc; dunlin.pc, which is all three; and one for each optional library.

file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# A static build has no other form to link, so it needs the PRIVATE ones even without `pkg-config --static`.
function(dunlin_pkg_config name)
  cmake_parse_arguments(PARSE_ARGV 1 pc "" "CFLAGS;REQUIRES;LIBS;PRIVATE_REQUIRES;PRIVATE_LIBS" "")
  if(NOT BUILD_SHARED_LIBS)
    string(APPEND pc_REQUIRES " ${pc_PRIVATE_REQUIRES}")
    string(APPEND pc_LIBS " ${pc_PRIVATE_LIBS}")
  endif()
  configure_file(cmake/dunlin.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

dunlin_pkg_config(dunlin-core
                  CFLAGS "-pthread -fstack-clash-protection -isystem \${includedir}/dunlin/detail/libc -D__NO_CTYPE=1"
                  REQUIRES fmt LIBS "-ldunlin_core -pthread -Wl,-z,now"
                  PRIVATE_REQUIRES liburing PRIVATE_LIBS "-lboost_context -l${dunlin_backtrace_library}")
dunlin_pkg_config(dunlin-net REQUIRES dunlin-core LIBS -ldunlin_net PRIVATE_REQUIRES "libssl libcrypto")
dunlin_pkg_config(dunlin-http REQUIRES dunlin-net LIBS "-ldunlin_http -lboost_json"
                  PRIVATE_REQUIRES "libcrypto libnghttp2 zlib" PRIVATE_LIBS "\${libdir}/dunlin/libllhttp.a")
dunlin_pkg_config(dunlin REQUIRES dunlin-http)
if(DUNLIN_GRPC)
  dunlin_pkg_config(dunlin-grpc REQUIRES "dunlin-http protobuf" LIBS -ldunlin_grpc PRIVATE_REQUIRES "libcrypto zlib")
endif()
if(DUNLIN_POSTGRES)
  dunlin_pkg_config(dunlin-postgres REQUIRES dunlin-net LIBS -ldunlin_postgres PRIVATE_REQUIRES "libpq libssl libcrypto")
endif()
if(DUNLIN_REDIS)
  dunlin_pkg_config(dunlin-redis REQUIRES dunlin-net LIBS -ldunlin_redis PRIVATE_REQUIRES libcrypto)
endif()
