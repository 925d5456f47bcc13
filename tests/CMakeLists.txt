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
  if(NOT name MATCHES "^(unit_tests|simulation)$")
    target_link_libraries(${name} PRIVATE outbox::mysql outbox::redis)
    target_compile_definitions(${name} PRIVATE
      OUTBOX_SERVER_SCRIPT="${PROJECT_SOURCE_DIR}/tools/dev/server" OUTBOX_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  endif()
  if(name MATCHES "^(store_tests|operate_tests|postgres_tests|tool_tests|property_tests|fuzz|demo|bench|chaos_writer)$")
    target_link_libraries(${name} PRIVATE outbox::postgres)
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

# Every file of tests/<label>, as <label>_tests. Most of the time to compile or lint a file goes on the library,
# so they are taken together.
function(outbox_tests label)
  file(GLOB sources CONFIGURE_DEPENDS ${label}/*.cpp)
  set(name ${label}_tests)
  outbox_program(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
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

foreach(label unit property store operate integration postgres broker tool)
  outbox_tests(${label})
endforeach()
target_link_libraries(operate_tests PRIVATE outbox::dashboard outbox::webhook) # The latter for libcurl.
outbox_link_brokers(broker_tests)
outbox_link_brokers(tool_tests)
outbox_link_brokers(property_tests)
add_dependencies(tool_tests outboxctl orders travel)

set(OUTBOX_WRAPPERS "" CACHE PATH "The prefix of Boost and libpqxx, for the tests of the adapters")
if(OUTBOX_WRAPPERS)
  outbox_tests(adapter)
  target_include_directories(adapter_tests SYSTEM PRIVATE ${OUTBOX_WRAPPERS}/include)
  # They may be built for a later libstdc++ than the compiler's, and bring it along.
  foreach(library pqxx pq boost_charconv stdc++ ssl crypto)
    target_link_libraries(adapter_tests PRIVATE ${OUTBOX_WRAPPERS}/lib/lib${library}.so)
  endforeach()
  target_link_libraries(adapter_tests PRIVATE mysqlcppconn)
endif()

outbox_program(simulation simulation/main.cpp)
target_compile_options(simulation PRIVATE -UNDEBUG -D_GLIBCXX_ASSERTIONS)
# A sanitized build is not optimised. ThreadSanitizer has nothing to find in one thread.
set(seeds 10000)
if(OUTBOX_SANITIZE)
  set(seeds 300)
endif()
if(NOT OUTBOX_SANITIZE STREQUAL "thread")
  add_test(NAME simulation COMMAND simulation ${seeds})
  set_tests_properties(simulation PROPERTIES LABELS unit TIMEOUT 600)
endif()

# `./dev fuzz` builds it with clang.
outbox_program(fuzz fuzz/main.cpp)
outbox_link_brokers(fuzz)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

outbox_program(chaos_writer chaos/writer.cpp)
add_dependencies(chaos_writer outboxctl)
# CTest's own limit would kill it before it could stop its servers.
add_test(NAME chaos COMMAND timeout 1100 ${CMAKE_CURRENT_SOURCE_DIR}/chaos/run ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  --seed 1 --faults 20 --messages 20000 --rate 500)
set_tests_properties(chaos PROPERTIES LABELS chaos TIMEOUT 1200)

outbox_program(demo demo/main.cpp)
target_include_directories(demo PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(demo PRIVATE outbox::dashboard)
add_dependencies(demo ewallet outboxctl)
foreach(story orders ewallet)
  add_test(NAME demo.${story} COMMAND demo ${story})
  set_tests_properties(demo.${story} PROPERTIES LABELS tool TIMEOUT 300 RUN_SERIAL ON)
endforeach()

add_test(NAME browser COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run test ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(browser PROPERTIES LABELS tool TIMEOUT 300 RUN_SERIAL ON)

outbox_program(bench bench/main.cpp)
target_link_libraries(bench PRIVATE outbox::dashboard)
outbox_link_brokers(bench)
target_compile_definitions(bench PRIVATE OUTBOX_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers/run")
add_dependencies(bench outboxctl)

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES LABELS tool TIMEOUT 600)
# Never built here. It gives the linter its flags.
outbox_program(package_service package/service.cpp)
