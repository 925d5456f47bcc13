set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME outbox-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The outbox developers")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "The headers, the CMake package, the manual and outboxctl.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Every component needs the first. A service that uses another installs what that one asks for.
set(CPACK_DEBIAN_PACKAGE_DEPENDS nlohmann-json3-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmariadb-dev | libmysqlclient-dev, libpq-dev, libssl-dev, libhiredis-dev, \
librabbitmq-dev, librdkafka-dev, libcurl4-openssl-dev, libmicrohttpd-dev, libjs-chart.js")

include(CPack)
