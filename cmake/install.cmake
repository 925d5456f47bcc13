include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/outbox)
list(TRANSFORM outbox_components PREPEND outbox_ OUTPUT_VARIABLE targets)

install(DIRECTORY include/outbox TYPE INCLUDE PATTERN page EXCLUDE)
install(DIRECTORY ${outbox_page_folder} DESTINATION ${package_dir})
install(TARGETS ${targets} EXPORT outbox-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT outbox-targets NAMESPACE outbox:: DESTINATION ${package_dir})
write_basic_package_version_file(outbox-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/outbox-config.cmake cmake/outbox-dependencies.cmake cmake/outbox-page.cmake
  ${PROJECT_BINARY_DIR}/outbox-config-version.cmake DESTINATION ${package_dir})
set(manual_dir ${CMAKE_INSTALL_DATADIR}/doc/outbox)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${manual_dir})
install(DIRECTORY docs examples DESTINATION ${manual_dir})
if(TARGET outboxctl)
  install(TARGETS outboxctl)
endif()
