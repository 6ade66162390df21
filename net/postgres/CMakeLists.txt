file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
dunlin_library(postgres ${sources})
target_link_libraries(dunlin_postgres PUBLIC dunlin::net Boost::headers PRIVATE OpenSSL::SSL PostgreSQL::PostgreSQL)
