# Finds what each component needs, both in the source tree and for the installed package.

set(outbox_components core mysql postgres redis rabbitmq kafka webhook dashboard testing)

include("${CMAKE_CURRENT_LIST_DIR}/outbox-page.cmake")

# Each _outbox_find_<component> adds to `includes` and `libraries`, or else to `packages` what should be installed.

macro(_outbox_find_core)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    list(APPEND packages g++-16)
  endif()
  find_package(Threads QUIET)
  set(libraries ${CMAKE_THREAD_LIBS_INIT})
  if(TARGET nlohmann_json::nlohmann_json)
    # The service has its own copy, and two would not agree on the type.
    list(APPEND libraries nlohmann_json::nlohmann_json)
  else()
    find_path(OUTBOX_JSON_INCLUDE_DIR nlohmann/json.hpp)
    set(includes ${OUTBOX_JSON_INCLUDE_DIR})
    if(NOT OUTBOX_JSON_INCLUDE_DIR)
      list(APPEND packages nlohmann-json3-dev)
    endif()
  endif()
endmacro()

macro(_outbox_find_mysql)
  find_path(OUTBOX_MYSQL_INCLUDE_DIR mysql.h PATH_SUFFIXES mysql mariadb)
  # Oracle's and MariaDB's structs differ, so the library must be the one that goes with the header.
  set(name mysqlclient)
  if(EXISTS "${OUTBOX_MYSQL_INCLUDE_DIR}/mariadb_version.h")
    set(name mariadb)
  endif()
  if(OUTBOX_MYSQL_INCLUDE_DIR)
    find_library(OUTBOX_MYSQL_LIBRARY ${name} PATH_SUFFIXES mysql mariadb
      HINTS "${OUTBOX_MYSQL_INCLUDE_DIR}/../../lib" "${OUTBOX_MYSQL_INCLUDE_DIR}/../lib")
  endif()
  set(includes ${OUTBOX_MYSQL_INCLUDE_DIR})
  set(libraries ${OUTBOX_MYSQL_LIBRARY})
  if(NOT OUTBOX_MYSQL_INCLUDE_DIR OR NOT OUTBOX_MYSQL_LIBRARY)
    list(APPEND packages "libmysqlclient-dev or libmariadb-dev")
  endif()
endmacro()

# Adds a library, from the prefix that its header is in.
macro(_outbox_find_library variable name debian_package)
  find_path(OUTBOX_${variable}_INCLUDE_DIR NAMES ${ARGN})
  find_library(OUTBOX_${variable}_LIBRARY ${name} HINTS "${OUTBOX_${variable}_INCLUDE_DIR}/../lib")
  list(APPEND includes ${OUTBOX_${variable}_INCLUDE_DIR})
  list(APPEND libraries ${OUTBOX_${variable}_LIBRARY})
  if(NOT OUTBOX_${variable}_INCLUDE_DIR OR NOT OUTBOX_${variable}_LIBRARY)
    list(APPEND packages ${debian_package})
  endif()
endmacro()

macro(_outbox_find_postgres)
  _outbox_find_library(PQ pq libpq-dev libpq-fe.h PATH_SUFFIXES postgresql)
endmacro()

macro(_outbox_find_openssl)
  _outbox_find_library(SSL ssl libssl-dev openssl/ssl.h)
  _outbox_find_library(CRYPTO crypto libssl-dev openssl/crypto.h)
endmacro()

macro(_outbox_find_redis)
  _outbox_find_openssl()
  _outbox_find_library(HIREDIS hiredis libhiredis-dev hiredis/hiredis.h)
endmacro()

macro(_outbox_find_rabbitmq)
  _outbox_find_openssl()
  _outbox_find_library(RABBITMQ rabbitmq librabbitmq-dev rabbitmq-c/amqp.h amqp.h)
endmacro()

macro(_outbox_find_kafka)
  _outbox_find_openssl()
  _outbox_find_library(RDKAFKA rdkafka librdkafka-dev librdkafka/rdkafka.h)
endmacro()

macro(_outbox_find_webhook)
  _outbox_find_openssl()
  _outbox_find_library(CURL curl libcurl4-openssl-dev curl/curl.h)
endmacro()

# The caller sets `outbox_page_folder`.
macro(_outbox_find_dashboard)
  _outbox_find_library(MICROHTTPD microhttpd libmicrohttpd-dev microhttpd.h)
  find_file(OUTBOX_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js DOC "Chart.js 3, as one script")
  if(OUTBOX_CHART_JS)
    outbox_embed_page("${outbox_page_folder}" "${OUTBOX_CHART_JS}" "${CMAKE_BINARY_DIR}/outbox-generated/outbox_dashboard_files.hpp")
    list(APPEND includes "${CMAKE_BINARY_DIR}/outbox-generated")
  else()
    list(APPEND packages libjs-chart.js)
  endif()
endmacro()

macro(_outbox_find_testing)
endmacro()

# Defines outbox::dependency::<component>, and sets the variable `missing` to the packages to install, if any.
function(outbox_find_dependency component missing)
  set(includes "")
  set(libraries "")
  set(packages "")
  cmake_language(CALL _outbox_find_${component})
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages " and " package)
  if(package)
    # No such target exists, so CMake stops with this name, but only in a build that links the component.
    string(REPLACE " " "_" libraries "outbox::missing::please install ${package}")
    set(includes "")
  endif()
  set(target outbox::dependency::${component})
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED GLOBAL)
  endif()
  set_target_properties(${target} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${includes}" INTERFACE_LINK_LIBRARIES "${libraries}")
  set(${missing} "${package}" PARENT_SCOPE)
endfunction()
