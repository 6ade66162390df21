find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context json)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(libnghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.52)

# libbacktrace comes with g++: as a library of its own on Debian and Ubuntu, and elsewhere inside libstdc++exp.
include(CheckLibraryExists)
check_library_exists(backtrace backtrace_pcinfo "" DUNLIN_HAS_LIBBACKTRACE)
check_library_exists(stdc++exp __glibcxx_backtrace_pcinfo "" DUNLIN_HAS_LIBSTDCXXEXP)
if(DUNLIN_HAS_LIBBACKTRACE)
  set(dunlin_backtrace_library backtrace)
  set(dunlin_backtrace_prefix "")
elseif(DUNLIN_HAS_LIBSTDCXXEXP)
  set(dunlin_backtrace_library stdc++exp)
  set(dunlin_backtrace_prefix __glibcxx_)
else()
  message(FATAL_ERROR "dunlin needs libbacktrace. Install it, or use g++ 14 or later, which includes it.")
endif()

# llhttp before 9.2.1 accepts a bare CR or a folded line in a header block, which lets requests be smuggled.
set(dunlin_llhttp_version 9.2.1)

function(dunlin_accept_llhttp accepted include_dir)
  file(STRINGS ${include_dir}/llhttp.h defines REGEX "^#define LLHTTP_VERSION_")
  string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
  list(JOIN numbers . version)
  if(version VERSION_LESS dunlin_llhttp_version)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The system's, or else the one that ./dev puts in .deps/, or else a download.
find_path(DUNLIN_LLHTTP_INCLUDE_DIR llhttp.h PATHS ${PROJECT_SOURCE_DIR}/.deps/usr/include
          VALIDATOR dunlin_accept_llhttp)
if(DUNLIN_LLHTTP_INCLUDE_DIR)
  set(dunlin_llhttp_lib ${DUNLIN_LLHTTP_INCLUDE_DIR}/../lib)
  find_library(DUNLIN_LLHTTP_LIBRARY libllhttp.a HINTS ${dunlin_llhttp_lib}/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu ${dunlin_llhttp_lib})
endif()
if(DUNLIN_LLHTTP_LIBRARY)
  add_library(dunlin::llhttp STATIC IMPORTED GLOBAL)
  set_target_properties(dunlin::llhttp PROPERTIES IMPORTED_LOCATION ${DUNLIN_LLHTTP_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${DUNLIN_LLHTTP_INCLUDE_DIR})
else()
  include(FetchContent)
  # Its own CMake files are not used: they set options that would apply to this project too.
  FetchContent_Declare(llhttp SOURCE_SUBDIR unused GIT_SHALLOW TRUE
                       GIT_REPOSITORY https://github.com/nodejs/llhttp.git GIT_TAG release/v${dunlin_llhttp_version})
  FetchContent_MakeAvailable(llhttp)
  add_library(dunlin_llhttp STATIC ${llhttp_SOURCE_DIR}/src/api.c ${llhttp_SOURCE_DIR}/src/http.c
                                   ${llhttp_SOURCE_DIR}/src/llhttp.c)
  add_library(dunlin::llhttp ALIAS dunlin_llhttp)
  set_target_properties(dunlin_llhttp PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(dunlin_llhttp SYSTEM PUBLIC ${llhttp_SOURCE_DIR}/include)
  set(DUNLIN_LLHTTP_LIBRARY $<TARGET_FILE:dunlin_llhttp>)
endif()
