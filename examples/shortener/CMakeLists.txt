cmake_minimum_required(VERSION 3.25)
project(shortener LANGUAGES CXX)

if(NOT TARGET dunlin::postgres)
  find_package(dunlin REQUIRED COMPONENTS postgres)
endif()
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

add_executable(shortener api.cpp auth.cpp clicks.cpp csv.cpp flags.cpp link.cpp main.cpp redirect.cpp store.cpp)
target_link_libraries(shortener PRIVATE dunlin::http dunlin::postgres CLI11::CLI11 OpenSSL::Crypto)
target_precompile_headers(shortener PRIVATE <dunlin/http.hpp> <dunlin/http/json.hpp> <dunlin/postgres.hpp>)
