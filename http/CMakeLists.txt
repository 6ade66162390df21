file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
dunlin_library(http ${sources})
target_link_libraries(dunlin_http PUBLIC dunlin::net Boost::json
                      PRIVATE OpenSSL::Crypto PkgConfig::libnghttp2 ZLIB::ZLIB $<BUILD_INTERFACE:dunlin::llhttp>
                              $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/dunlin/libllhttp.a>)
# A program that has no pattern then links none of Boost.Regex.
set_source_files_properties(src/content/pattern_rule.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
dunlin_embed(dunlin_http dunlin::http::detail::api_page src/api/page)
dunlin_embed(dunlin_http dunlin::http::detail::debug_page src/handlers/admin/page)
