file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
dunlin_library(core ${sources})
target_link_libraries(dunlin_core PUBLIC fmt::fmt Threads::Threads
                                  PRIVATE Boost::context PkgConfig::liburing ${dunlin_backtrace_library} ${CMAKE_DL_LIBS})
target_compile_definitions(dunlin_core PRIVATE DUNLIN_BACKTRACE_PREFIX="${dunlin_backtrace_prefix}"
                                               DUNLIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A large frame must touch each page on its way down, or it could step over the guard. And binding a symbol lazily
# takes 3 KB of whichever goroutine's stack first calls it.
target_compile_options(dunlin_core PUBLIC -fstack-clash-protection)
target_link_options(dunlin_core PUBLIC LINKER:-z,now)

# glibc's headers let a function keep the address of its thread's errno, or of its ctype tables, across a park.
target_include_directories(dunlin_core SYSTEM PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include/dunlin/detail/libc>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/dunlin/detail/libc>)
target_compile_definitions(dunlin_core PUBLIC __NO_CTYPE=1)

# It defines functions of libc's, whose attributes in glibc's headers make no part of their type.
set_source_files_properties(src/base/held_locks.cpp PROPERTIES COMPILE_OPTIONS -Wno-ignored-attributes)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*thread")
  target_compile_definitions(dunlin_core PRIVATE DUNLIN_WRAP_GUARDS)
  target_link_options(dunlin_core PUBLIC
                      LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
endif()

# Each has an object of its own, so that a program links them only if it simulates.
file(GLOB simulation CONFIGURE_DEPENDS src/simulation/*.cpp)
set_source_files_properties(${simulation} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS DUNLIN_IN_SIMULATOR)

# The gdb script needs the scheduler's types, whatever the build.
set_source_files_properties(src/sched/scheduler.cpp PROPERTIES COMPILE_OPTIONS -g2)
