find_package(GTest CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

set(pollers io_uring epoll)

add_library(properties STATIC fuzz/properties.cpp)
target_link_libraries(properties PUBLIC dunlin::http PRIVATE dunlin::llhttp)
target_include_directories(properties PUBLIC . PRIVATE .. ../http/src)
dunlin_warnings(properties)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer")
  add_subdirectory(fuzz)
  return()
endif()

add_library(test-support STATIC support/certificates.cpp support/go_test.cpp support/http.cpp support/http2.cpp
                                support/http2_translator.cpp support/process.cpp support/sockets.cpp)
target_link_libraries(test-support PUBLIC dunlin::http GTest::gmock Boost::context dunlin::llhttp OpenSSL::Crypto
                                          PkgConfig::libnghttp2)
target_include_directories(test-support PUBLIC . .. ../core/src ../net/src ../http/src)
dunlin_warnings(test-support)

file(GLOB sources CONFIGURE_DEPENDS api/*.cpp core/*.cpp net/*.cpp http/*.cpp load/*.cpp stress/*.cpp)
list(FILTER sources EXCLUDE REGEX "api/(grpc|stores)")
add_executable(dunlin-tests support/allocations.cpp support/main.cpp ${sources})
target_link_libraries(dunlin-tests PRIVATE properties test-support ZLIB::ZLIB)
target_include_directories(dunlin-tests PRIVATE ../bench)
target_precompile_headers(dunlin-tests PRIVATE <gmock/gmock.h> <fmt/format.h> <chrono> <expected> <random> <thread>)
dunlin_warnings(dunlin-tests)

# A suite whose name ends in "Unit" starts no runtime, or picks its own options, and so runs once.
gtest_discover_tests(dunlin-tests DISCOVERY_MODE PRE_TEST TEST_FILTER *Unit.*)
foreach(poller IN LISTS pollers)
  foreach(procs 1 2 8)
    gtest_discover_tests(dunlin-tests DISCOVERY_MODE PRE_TEST TEST_FILTER -*Unit.* TEST_SUFFIX /${poller}/${procs}
                         EXTRA_ARGS DUNLIN_POLLER=${poller} DUNLIN_PROCS=${procs})
  endforeach()
endforeach()

# The same cases, many to a process, for `ctest -C batches`. Under a sanitizer, starting one takes longer than most cases.
add_test(NAME batch.Unit COMMAND dunlin-tests --gtest_filter=*Unit.* CONFIGURATIONS batches)
foreach(poller IN LISTS pollers)
  foreach(procs 1 2 8)
    foreach(shard RANGE 5)
      add_test(NAME batch.${shard}/${poller}/${procs} CONFIGURATIONS batches
               COMMAND dunlin-tests --gtest_filter=-*Unit.* DUNLIN_POLLER=${poller} DUNLIN_PROCS=${procs})
      set_tests_properties(batch.${shard}/${poller}/${procs} PROPERTIES
                           ENVIRONMENT "GTEST_TOTAL_SHARDS=6;GTEST_SHARD_INDEX=${shard}")
    endforeach()
  endforeach()
endforeach()

# A program of its own, since one that has a thread_local is scheduled differently.
add_subdirectory(programs/ordinary)
dunlin_warnings(ordinary-server)
foreach(poller IN LISTS pollers)
  add_test(NAME programs.test_ordinary/${poller}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/programs/test_ordinary.py)
  set_tests_properties(programs.test_ordinary/${poller} PROPERTIES
                       ENVIRONMENT "DUNLIN_POLLER=${poller};DUNLIN_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

if(DUNLIN_POSTGRES AND DUNLIN_REDIS)
  add_subdirectory(stores)
endif()
if(DUNLIN_GRPC)
  add_subdirectory(grpc)
  if(DUNLIN_BUILD_PROGRAMS)
    add_subdirectory(soak)
  endif()
endif()

add_subdirectory(simulation)

# The programs, driven from outside as their users would.
if(DUNLIN_BUILD_PROGRAMS)
  dunlin_program(test-fetch SOURCES programs/fetch.cpp LIBRARIES dunlin::http)
  dunlin_program(test-hubs SOURCES programs/hubs.cpp LIBRARIES dunlin::http)

  file(GLOB scripts CONFIGURE_DEPENDS programs/test_*.py)
  list(FILTER scripts EXCLUDE REGEX test_ordinary)
  if(NOT DUNLIN_GRPC)
    list(FILTER scripts EXCLUDE REGEX test_grpc)
  endif()
  if(NOT (DUNLIN_POSTGRES AND DUNLIN_REDIS))
    list(FILTER scripts EXCLUDE REGEX "test_shortener|test_order")
  endif()
  if(DUNLIN_GRPC AND DUNLIN_POSTGRES AND DUNLIN_REDIS)
    dunlin_program(test-observed SOURCES programs/observed.cpp LIBRARIES echo-protocol dunlin::postgres dunlin::redis)
  else()
    list(FILTER scripts EXCLUDE REGEX "test_tracing|test_profiles")
  endif()
  if(CMAKE_CXX_FLAGS MATCHES "sanitize")
    list(FILTER scripts EXCLUDE REGEX test_memory) # a sanitizer's own memory would be counted
  endif()
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    foreach(poller IN LISTS pollers)
      add_test(NAME programs.${name}/${poller} COMMAND Python3::Interpreter -B ${script})
      set_tests_properties(programs.${name}/${poller} PROPERTIES
                           ENVIRONMENT "DUNLIN_POLLER=${poller};DUNLIN_BUILD=${PROJECT_BINARY_DIR}")
    endforeach()
  endforeach()

  add_test(NAME api.test_programs COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/api/test_programs.py)
  set_tests_properties(api.test_programs PROPERTIES
                       ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/programs;DUNLIN_BUILD=${PROJECT_BINARY_DIR}")
endif()

if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  add_test(NAME api.test_compile_errors
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/api/test_compile_errors.py)
  set_tests_properties(api.test_compile_errors PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()
