# One library for each folder. Each may use only those before it, or the build fails.
function(weeklyd_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;HIDES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(weeklyd_${name} STATIC ${sources})
  target_include_directories(weeklyd_${name} PUBLIC . ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(weeklyd_${name} PUBLIC ${arg_USES} PRIVATE strict ${arg_HIDES})
endfunction()

weeklyd_library(core USES Boost::headers fmt::fmt Threads::Threads HIDES spdlog::spdlog PkgConfig::md PkgConfig::zstd)
weeklyd_library(config USES weeklyd_core HIDES yaml-cpp)
weeklyd_library(deliver USES weeklyd_config)
weeklyd_library(mysql USES weeklyd_deliver HIDES PkgConfig::mariadb OpenSSL::SSL)
weeklyd_library(service USES weeklyd_mysql PkgConfig::prometheus
                HIDES PkgConfig::systemd nlohmann_json::nlohmann_json)
weeklyd_library(tools USES weeklyd_service)

file(GLOB_RECURSE files CONFIGURE_DEPENDS *.h *.cpp)
set(check ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)
add_custom_command(OUTPUT layers.checked DEPENDS ${files} ${check}
  COMMAND ${CMAKE_COMMAND} -DLIB=${CMAKE_CURRENT_SOURCE_DIR} -P ${check}
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked)
add_custom_target(layers DEPENDS layers.checked)
add_dependencies(weeklyd_core layers)
