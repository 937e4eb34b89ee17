cmake_minimum_required(VERSION 4.4)
project(weeklyd VERSION 0.5.0 LANGUAGES C CXX
        DESCRIPTION "Drains Q4M and InnoDB queue tables into a database, and loses no row")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "weeklyd needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}; name another in CXX, with an empty build folder")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

# The system's C++ runtime may be older than the compiler's.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
cmake_path(GET runtime PARENT_PATH CMAKE_BUILD_RPATH)

option(WEEKLYD_WERROR "Treat compiler warnings as errors" OFF)

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

add_library(strict INTERFACE)
target_compile_options(strict INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast
  -Wnon-virtual-dtor -Woverloaded-virtual -Wformat=2 -Wimplicit-fallthrough
  $<$<BOOL:${WEEKLYD_WERROR}>:-Werror>
  -fstack-protector-strong)

# Most of a file's time would go on reading these again.
add_library(common_headers INTERFACE)
target_precompile_headers(common_headers INTERFACE
  <algorithm> <chrono> <filesystem> <functional> <future> <map> <memory> <random> <ranges> <set>
  <string> <thread> <vector> <fmt/format.h>)
target_link_libraries(strict INTERFACE common_headers)

include(cmake/embed.cmake)
add_subdirectory(lib)

file(GLOB daemon_sources CONFIGURE_DEPENDS daemon/*.cpp)
add_executable(weeklyd ${daemon_sources})
target_compile_definitions(weeklyd PRIVATE WEEKLYD_VERSION="${PROJECT_VERSION}")
target_link_libraries(weeklyd PRIVATE strict weeklyd_tools
                      Boost::program_options nlohmann_json::nlohmann_json)

include(cmake/install.cmake)

option(WEEKLYD_TESTS "Build the tests and the benchmark" OFF)
if(WEEKLYD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
