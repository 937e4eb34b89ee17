cmake_minimum_required(VERSION 3.25)
project(weeklyd VERSION 0.3.1 LANGUAGES C CXX
        DESCRIPTION "Drains Q4M and InnoDB queue tables into a database, and loses no row")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

option(WEEKLYD_WERROR "Treat compiler warnings as errors" OFF)

find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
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
  # GCC 12 reports overlaps in std::string that cannot happen (its bug 105651).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  $<$<BOOL:${WEEKLYD_WERROR}>:-Werror>
  -fstack-protector-strong)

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
