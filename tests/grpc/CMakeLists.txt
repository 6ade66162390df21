# A program of its own, since protobuf has thread-locals, and a program that has any is scheduled differently.
dunlin_grpc_library(trial-protocol PROTOS trial.proto)
add_executable(dunlin-grpc-tests ../support/main.cpp ../api/grpc.cpp call_test.cpp)
target_link_libraries(dunlin-grpc-tests PRIVATE trial-protocol test-support)
dunlin_warnings(dunlin-grpc-tests)
foreach(poller IN LISTS pollers)
  foreach(procs 1 2 8)
    gtest_discover_tests(dunlin-grpc-tests DISCOVERY_MODE PRE_TEST TEST_SUFFIX /${poller}/${procs}
                         EXTRA_ARGS DUNLIN_POLLER=${poller} DUNLIN_PROCS=${procs})
    add_test(NAME batch.grpc/${poller}/${procs} CONFIGURATIONS batches
             COMMAND dunlin-grpc-tests DUNLIN_POLLER=${poller} DUNLIN_PROCS=${procs})
  endforeach()
endforeach()

# The definitions of gRPC's own interoperability tests. ./dev test may fetch them after ./dev run has configured.
file(GLOB grpc_protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.deps/usr/share/grpc-proto)
if(DUNLIN_BUILD_PROGRAMS AND grpc_protos)
  set(testing ${grpc_protos}/grpc/testing)
  dunlin_grpc_library(interop-protocol PROTOS ${testing}/test.proto ${testing}/messages.proto ${testing}/empty.proto
                      IMPORT_DIRS ${grpc_protos})
  dunlin_program(test-interop SOURCES interop_client.cpp interop_server.cpp interop_main.cpp LIBRARIES interop-protocol)
  target_compile_options(interop-protocol PRIVATE -O0) # it takes a third of the time to build
  target_compile_options(test-interop PRIVATE -O0)
endif()
