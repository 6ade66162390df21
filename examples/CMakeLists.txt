find_package(CLI11 CONFIG REQUIRED)

dunlin_program(example-hello SOURCES hello.cpp LIBRARIES dunlin::http)
dunlin_program(example-echo SOURCES echo.cpp LIBRARIES dunlin::net)
dunlin_program(example-udp-echo SOURCES udp_echo.cpp LIBRARIES dunlin::net)
dunlin_program(example-chat SOURCES chat.cpp LIBRARIES dunlin::net)
dunlin_program(example-heartbeat SOURCES heartbeat.cpp LIBRARIES dunlin::net)
dunlin_program(example-pipeline SOURCES pipeline.cpp LIBRARIES dunlin::core)
dunlin_program(example-fan-out SOURCES fan_out.cpp LIBRARIES dunlin::core)
dunlin_program(example-worker-pool SOURCES worker_pool.cpp LIBRARIES dunlin::core)
dunlin_program(example-reload SOURCES reload.cpp LIBRARIES dunlin::http)
dunlin_program(example-gateway SOURCES gateway.cpp LIBRARIES dunlin::http)
dunlin_program(example-proxy SOURCES proxy.cpp LIBRARIES dunlin::http)
dunlin_program(example-double-charge SOURCES double_charge.cpp LIBRARIES dunlin::http)
dunlin_program(example-web-chat SOURCES web_chat/main.cpp LIBRARIES dunlin::http)
dunlin_embed(example-web-chat chat_page web_chat/page)

add_library(demo-parts STATIC demo/flags.cpp demo/health_check.cpp demo/lab.cpp demo/page.cpp demo/push.cpp
                              demo/routes.cpp demo/typed.cpp demo/upload.cpp)
dunlin_embed(demo-parts demo::front_page demo/page)
target_include_directories(demo-parts INTERFACE .)
target_link_libraries(demo-parts PUBLIC dunlin::http PRIVATE CLI11::CLI11 OpenSSL::Crypto)
target_compile_options(demo-parts PRIVATE $<$<CONFIG:Release>:-g1>) # the live page shows its lines, in any build
dunlin_warnings(demo-parts)
dunlin_inline_freely(demo-parts)

dunlin_program(dunlin-demo SOURCES demo/main.cpp LIBRARIES demo-parts)

if(DUNLIN_POSTGRES AND DUNLIN_REDIS)
  dunlin_program(example-order-service SOURCES order_service.cpp LIBRARIES dunlin::http dunlin::postgres dunlin::redis)
endif()
if(DUNLIN_GRPC)
  add_subdirectory(grpc)
endif()
add_subdirectory(manual)

# These two are projects of their own, which users build against an installed dunlin.
if(DUNLIN_BUILD_TESTS AND DUNLIN_POSTGRES)
  add_subdirectory(shortener)
  dunlin_warnings(shortener)
endif()
# tests/delivery builds it with the sanitizers, as a user would.
if(DUNLIN_BUILD_TESTS AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_subdirectory(starter)
endif()
