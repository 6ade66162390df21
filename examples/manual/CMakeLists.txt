# The code that docs/ shows; tools/manual.py copies it there.

dunlin_program(example-tutorial SOURCES tutorial.cpp LIBRARIES dunlin::http)
dunlin_program(example-goroutines SOURCES goroutines.cpp LIBRARIES dunlin::core)
dunlin_program(example-recipes SOURCES recipes.cpp LIBRARIES dunlin::http)

find_package(spdlog CONFIG QUIET)
if(spdlog_FOUND)
  dunlin_program(example-spdlog SOURCES spdlog.cpp LIBRARIES dunlin::core spdlog::spdlog)
endif()

# Compiled and never linked, so what a page leaves to the reader is only declared.
add_library(manual OBJECT api.cpp blocking.cpp client.cpp concurrency.cpp content.cpp debugging.cpp http.cpp networking.cpp
                          operations.cpp ordinary.cpp push.cpp)
target_link_libraries(manual PRIVATE dunlin::http)
dunlin_warnings(manual)

if(DUNLIN_POSTGRES AND DUNLIN_REDIS)
  dunlin_program(example-orders SOURCES orders.cpp LIBRARIES dunlin::http dunlin::postgres dunlin::redis)
  target_sources(manual PRIVATE postgres.cpp redis.cpp)
  target_link_libraries(manual PRIVATE dunlin::postgres dunlin::redis)
endif()

if(DUNLIN_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  target_sources(manual PRIVATE testing.cpp)
  target_link_libraries(manual PRIVATE GTest::gtest)
endif()
