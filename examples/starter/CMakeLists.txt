cmake_minimum_required(VERSION 3.25)
project(starter LANGUAGES CXX)

set(DUNLIN_GIT_URL "" CACHE STRING "Build dunlin from this repository, in place of using an installed one")
set(DUNLIN_GIT_TAG main CACHE STRING "Its branch, tag or commit")
option(BUILD_TESTING "Build the test, which needs GoogleTest" ON)

if(DUNLIN_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(dunlin GIT_REPOSITORY ${DUNLIN_GIT_URL} GIT_TAG ${DUNLIN_GIT_TAG})
  FetchContent_MakeAvailable(dunlin)
elseif(NOT TARGET dunlin::http)
  find_package(dunlin REQUIRED)
endif()

add_library(starter-routes OBJECT routes.cpp)
target_link_libraries(starter-routes PUBLIC dunlin::http)
# Parsing this is most of the time that a file takes to compile.
target_precompile_headers(starter-routes PRIVATE <dunlin/api.hpp>)

add_executable(starter main.cpp)
target_link_libraries(starter PRIVATE starter-routes)
target_precompile_headers(starter REUSE_FROM starter-routes)

if(BUILD_TESTING)
  enable_testing()
  find_package(GTest REQUIRED)
  add_executable(starter-test routes_test.cpp)
  target_link_libraries(starter-test PRIVATE starter-routes GTest::gtest_main)
  add_test(NAME starter COMMAND starter-test)
endif()
