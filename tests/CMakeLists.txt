find_package(GTest REQUIRED)
include(GoogleTest)

set(OUTBOX_SANITIZE "" CACHE STRING "A value for -fsanitize")
if(OUTBOX_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOX_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OUTBOX_SANITIZE})
endif()

# See include/outbox/core/warnings.hpp.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# The programs that need servers. `./dev` builds them by name; they are no part of `all`.
function(outbox_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE outbox::testing)
  if(NOT name STREQUAL "unit_tests")
    target_link_libraries(${name} PRIVATE outbox::mysql outbox::redis)
    target_compile_definitions(${name} PRIVATE
      OUTBOX_SERVER_SCRIPT="${PROJECT_SOURCE_DIR}/tools/dev/server" OUTBOX_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  endif()
endfunction()

# For those that use every broker. The web server stands for a customer's.
find_library(OUTBOX_MICROHTTPD_LIBRARY microhttpd REQUIRED)
find_library(OUTBOX_GNUTLS_LIBRARY gnutls REQUIRED)
function(outbox_link_brokers name)
  target_link_libraries(${name} PRIVATE outbox::rabbitmq outbox::kafka outbox::webhook
    ${OUTBOX_MICROHTTPD_LIBRARY} ${OUTBOX_GNUTLS_LIBRARY})
  target_compile_definitions(${name} PRIVATE
    OUTBOX_WITNESS="${CMAKE_CURRENT_SOURCE_DIR}/witness/run" OUTBOX_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
endfunction()

# Every file of tests/<label>, as <label>_tests.
function(outbox_tests label precompiled)
  file(GLOB sources CONFIGURE_DEPENDS ${label}/*.cpp)
  set(name ${label}_tests)
  outbox_program(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  target_precompile_headers(${name} PRIVATE ${precompiled})
  # Compiling takes far longer than running. The tool, the demo and the benchmark cover optimised code.
  target_compile_options(${name} PRIVATE -O0 -UNDEBUG)
  # Suites named Exclusive* stop a server or change its global settings. Kafka has one port for a proxy.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "-Exclusive*:*Proxied.*/kafka"
    NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 300)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "*Proxied.*/kafka"
    NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 300 RESOURCE_LOCK kafka_proxy)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_FILTER "Exclusive*"
    NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 300 RUN_SERIAL ON)
endfunction()

outbox_tests(unit support/checks.hpp)
outbox_tests(integration support/fixture.hpp)
outbox_tests(broker support/brokers.hpp)
outbox_link_brokers(broker_tests)
outbox_tests(tool support/brokers.hpp)
outbox_link_brokers(tool_tests)
add_dependencies(tool_tests outboxctl orders travel)

outbox_program(demo demo/main.cpp)
target_include_directories(demo PRIVATE ${PROJECT_SOURCE_DIR}/examples)
add_test(NAME demo COMMAND demo)
set_tests_properties(demo PROPERTIES LABELS tool TIMEOUT 300 RUN_SERIAL ON)

outbox_program(bench bench/main.cpp)
outbox_link_brokers(bench)
add_dependencies(bench outboxctl)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES LABELS tool TIMEOUT 600)
# Never built here. They give the linter their flags.
outbox_program(package_service package/service.cpp)
outbox_program(fuzz_binlog fuzz/binlog.cpp)
