# Makes each sql/NAME.sql a constant, weeklyd::embedded::NAME_sql, in "embedded/NAME.sql.h", so that
# the tables the program creates or suggests are the shipped ones.
file(GLOB sql_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sql/*.sql)
foreach(sql_file IN LISTS sql_files)
  get_filename_component(name ${sql_file} NAME_WE)
  file(READ ${sql_file} sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sql_file})
  file(CONFIGURE OUTPUT generated/embedded/${name}.sql.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace weeklyd::embedded {
inline constexpr std::string_view @name@_sql = R"sql(@sql@)sql";
}
]])
endforeach()
