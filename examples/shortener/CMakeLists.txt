cmake_minimum_required(VERSION 3.25)
project(shortener LANGUAGES CXX)

if(NOT TARGET dunlin::http)
  find_package(dunlin REQUIRED)
endif()
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)

add_executable(shortener api.cpp auth.cpp clicks.cpp connection.cpp csv.cpp database.cpp flags.cpp link.cpp main.cpp
                         redirect.cpp store.cpp)
target_link_libraries(shortener PRIVATE dunlin::http CLI11::CLI11 OpenSSL::SSL PostgreSQL::PostgreSQL)
target_precompile_headers(shortener PRIVATE <dunlin/http.hpp> <dunlin/http/json.hpp>)
