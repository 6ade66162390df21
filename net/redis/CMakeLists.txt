file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
dunlin_library(redis ${sources})
target_link_libraries(dunlin_redis PUBLIC dunlin::net PRIVATE Boost::headers OpenSSL::Crypto)
