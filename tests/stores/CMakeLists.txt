# The clients for PostgreSQL and Redis, against real servers. servers.py starts those, and then the cases.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dunlin-store-tests ../support/main.cpp ../api/stores.cpp ${sources})
target_link_libraries(dunlin-store-tests PRIVATE dunlin::postgres dunlin::redis test-support)
target_compile_options(dunlin-store-tests PRIVATE -O0) # it takes a third of the time to build
dunlin_warnings(dunlin-store-tests)

function(store_test server suites poller procs)
  add_test(NAME stores.${server}/${poller}/${procs}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/servers.py ${server}
                   $<TARGET_FILE:dunlin-store-tests> --gtest_filter=${suites} DUNLIN_POLLER=${poller} DUNLIN_PROCS=${procs})
  set_tests_properties(stores.${server}/${poller}/${procs} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

store_test(postgres Postgres* io_uring 2)
store_test(postgres Postgres* epoll 1)
store_test(pgbouncer Pooler* epoll 2)
store_test(redis Redis* io_uring 1)
store_test(redis Redis* epoll 8)
store_test(valkey Redis* io_uring 2)
