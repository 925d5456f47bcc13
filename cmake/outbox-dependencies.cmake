# Finds what each component needs, both in the source tree and for the installed package.

set(outbox_components core mysql redis testing)

# Each _outbox_find_<component> sets `includes` and `libraries`, or else `package` to what should be installed.

macro(_outbox_find_core)
  find_package(Threads QUIET)
  set(libraries ${CMAKE_THREAD_LIBS_INIT})
  if(TARGET nlohmann_json::nlohmann_json)
    # The service has its own copy, and two would not agree on the type.
    list(APPEND libraries nlohmann_json::nlohmann_json)
  else()
    find_path(OUTBOX_JSON_INCLUDE_DIR nlohmann/json.hpp)
    set(includes ${OUTBOX_JSON_INCLUDE_DIR})
    if(NOT OUTBOX_JSON_INCLUDE_DIR)
      set(package nlohmann-json3-dev)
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
    set(package "libmysqlclient-dev or libmariadb-dev")
  endif()
endmacro()

macro(_outbox_find_redis)
  find_path(OUTBOX_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
  find_library(OUTBOX_HIREDIS_LIBRARY hiredis HINTS "${OUTBOX_HIREDIS_INCLUDE_DIR}/../lib")
  set(includes ${OUTBOX_HIREDIS_INCLUDE_DIR})
  set(libraries ${OUTBOX_HIREDIS_LIBRARY})
  if(NOT OUTBOX_HIREDIS_INCLUDE_DIR OR NOT OUTBOX_HIREDIS_LIBRARY)
    set(package libhiredis-dev)
  endif()
endmacro()

macro(_outbox_find_testing)
endmacro()

# Defines outbox::dependency::<component>, and sets the variable `missing` to the package to install, if any.
function(outbox_find_dependency component missing)
  set(includes "")
  set(libraries "")
  set(package "")
  cmake_language(CALL _outbox_find_${component})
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
