find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Servers, processes and proxies; the benchmark uses them too.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC .)
target_compile_definitions(support PUBLIC
  WEEKLYD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  WEEKLYD_BINARY_DIR="${PROJECT_BINARY_DIR}"
  WEEKLYD_PROGRAM="$<TARGET_FILE:weeklyd>")
target_link_libraries(support PUBLIC weeklyd_core GTest::gmock PRIVATE PkgConfig::mariadb)
target_link_libraries(support PUBLIC common_headers)
target_precompile_headers(support PUBLIC <gmock/gmock.h>)
target_compile_options(support PRIVATE -O1 -Wall)
add_dependencies(support weeklyd)

# Fake servers on a virtual clock. The simulator links nothing after lib/deliver. Most of its time
# goes on exceptions, which a static runtime unwinds faster.
find_package(Boost CONFIG REQUIRED COMPONENTS context)
file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
list(FILTER sim_sources EXCLUDE REGEX main.cpp)
add_library(sim STATIC ${sim_sources})
target_include_directories(sim PUBLIC .)
target_compile_options(sim PRIVATE -Wall)
target_link_libraries(sim PUBLIC weeklyd_deliver Boost::context PRIVATE common_headers)
add_executable(simulate sim/main.cpp)
target_link_libraries(simulate PRIVATE sim -static-libgcc -static-libstdc++)

foreach(suite unit contract integration faults matrix)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_compile_options(${suite}_tests PRIVATE -O0 -Wall -U_FORTIFY_SOURCE)
  target_link_libraries(${suite}_tests PRIVATE support GTest::gmock_main)
  gtest_discover_tests(${suite}_tests TEST_PREFIX ${suite}. DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES LABELS ${suite} TIMEOUT 900)
endforeach()
target_link_libraries(integration_tests PRIVATE weeklyd_service nlohmann_json::nlohmann_json)
target_link_libraries(faults_tests PRIVATE weeklyd_mysql)
target_link_libraries(contract_tests PRIVATE weeklyd_mysql sim)
target_link_libraries(unit_tests PRIVATE weeklyd_service sim rapidcheck)

foreach(tool bench soak)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.cpp)
  add_executable(${tool} ${sources})
  target_compile_options(${tool} PRIVATE -O1 -Wall)
  target_link_libraries(${tool} PRIVATE support nlohmann_json::nlohmann_json)
endforeach()

# scripts/fuzz builds these with libFuzzer. They are listed here for clang-tidy.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE weeklyd_service)
