include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/outbox)
list(TRANSFORM outbox_components PREPEND outbox_ OUTPUT_VARIABLE targets)

install(DIRECTORY include/outbox TYPE INCLUDE PATTERN page EXCLUDE)
install(DIRECTORY ${outbox_page_folder} DESTINATION ${package_dir})
install(TARGETS ${targets} EXPORT outbox-targets)
install(EXPORT outbox-targets NAMESPACE outbox:: DESTINATION ${package_dir})
write_basic_package_version_file(outbox-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/outbox-config.cmake cmake/outbox-dependencies.cmake cmake/outbox-page.cmake
  ${PROJECT_BINARY_DIR}/outbox-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
if(TARGET outboxctl)
  install(TARGETS outboxctl)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
