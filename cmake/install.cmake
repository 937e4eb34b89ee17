# What `cmake --install` and the Debian package hold.
install(TARGETS weeklyd DESTINATION bin)

# Debian's own C++ runtime is older than the compiler's, so the program brings that along.
set_target_properties(weeklyd PROPERTIES INSTALL_RPATH $ORIGIN/../lib/weeklyd)
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                  OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${library} library)
  execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${PROJECT_BINARY_DIR}/generated/${name} ${library}
                  COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${PROJECT_BINARY_DIR}/generated/${name} DESTINATION lib/weeklyd)
endforeach()

install(DIRECTORY sql conf DESTINATION share/weeklyd)
install(DIRECTORY docs DESTINATION share/doc/weeklyd)
install(FILES README.md DESTINATION share/doc/weeklyd)
foreach(folder sql conf)  # For the manual's links.
  file(CREATE_LINK ../../weeklyd/${folder} ${PROJECT_BINARY_DIR}/generated/${folder} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/generated/${folder} DESTINATION share/doc/weeklyd)
endforeach()

# Installs `file` as `folder`/`name`.gz, in the form that Debian asks for.
function(install_compressed file folder name)
  set(output ${PROJECT_BINARY_DIR}/generated/${name}.gz)
  add_custom_command(OUTPUT ${output} DEPENDS ${file}
                     COMMAND gzip -9n <${PROJECT_SOURCE_DIR}/${file} >${output})
  add_custom_target(compress_${name} ALL DEPENDS ${output})
  install(FILES ${output} DESTINATION ${folder})
endfunction()
install_compressed(packaging/weeklyd.1 share/man/man1 weeklyd.1)
install_compressed(CHANGELOG.md share/doc/weeklyd changelog)

install(FILES packaging/lintian-overrides DESTINATION share/lintian/overrides RENAME weeklyd)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME weeklyd)
install(FILES systemd/weeklyd.sysusers DESTINATION lib/sysusers.d RENAME weeklyd.conf)

# These two depend on the prefix, which may be chosen as late as the install.
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])")
install(CODE [[
  file(GLOB units RELATIVE ${source}/systemd ${source}/systemd/*.service)
  foreach(name IN LISTS units)
    file(READ ${source}/systemd/${name} unit)
    string(REPLACE /usr/bin/weeklyd ${CMAKE_INSTALL_PREFIX}/bin/weeklyd unit "${unit}")
    file(WRITE $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name} "${unit}")
  endforeach()

  set(etc ${CMAKE_INSTALL_PREFIX}/etc/weeklyd)
  if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
    set(etc /etc/weeklyd)
  endif()
  if(NOT EXISTS $ENV{DESTDIR}${etc}/weeklyd.yaml)
    file(INSTALL ${source}/conf/weeklyd.yaml DESTINATION ${etc})
  endif()
]])

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weeklyd maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Consumer threads batch rows from queue tables into MariaDB or MySQL,
hold them while it is down, and give Prometheus the lag.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers (>= 1.54~), procps")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/*)
include(CPack)
