file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
dunlin_library(net ${sources})
target_link_libraries(dunlin_net PUBLIC dunlin::core PRIVATE OpenSSL::SSL)
