# `cpack` makes a .deb for the release of Debian that it runs on.

set(boost ${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR})
set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The dunlin project")
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:12), pkgconf, liburing-dev, libfmt-dev, libssl-dev, zlib1g-dev, \
libnghttp2-dev, libboost-context${boost}-dev, libboost-json${boost}-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, make, libgtest-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libprotobuf-dev, protobuf-compiler, libpq-dev")
set(CPACK_PACKAGE_DESCRIPTION "The libraries and their headers, a starter service, dunlin-demo and dunlin-load.")
include(CPack)
