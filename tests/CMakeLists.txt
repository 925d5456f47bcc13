find_package(GTest REQUIRED)
find_library(OUTBOX_GNUTLS_LIBRARY gnutls REQUIRED)
include(GoogleTest)

set(OUTBOX_SANITIZE "" CACHE STRING "A value for -fsanitize")
set(OUTBOX_WRAPPERS "" CACHE PATH "The prefix of Boost and libpqxx, for the tests of the adapters")
if(OUTBOX_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOX_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OUTBOX_SANITIZE})
endif()

# What the files in support/ need.
add_library(support INTERFACE)
target_include_directories(support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(support INTERFACE outbox::testing)

add_library(servers INTERFACE)
target_link_libraries(servers INTERFACE outbox::mysql outbox::redis)
target_compile_definitions(servers INTERFACE
  OUTBOX_SERVER_SCRIPT="${PROJECT_SOURCE_DIR}/tools/dev/server" OUTBOX_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# A customer's web server is made of the dashboard's library, and GnuTLS.
add_library(brokers INTERFACE)
target_link_libraries(brokers INTERFACE
  servers outbox::rabbitmq outbox::kafka outbox::webhook outbox::dashboard ${OUTBOX_GNUTLS_LIBRARY})
target_compile_definitions(brokers INTERFACE
  OUTBOX_WITNESS="${CMAKE_CURRENT_SOURCE_DIR}/witness/run" OUTBOX_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

# outbox_program(NAME SOURCES LIBRARY...). `./dev` builds these by name; they are no part of `all`.
function(outbox_program name sources)
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${name} PRIVATE support ${ARGN})
endfunction()

# Compiling takes far longer than running. outboxctl, the simulation and a packaged service cover optimised code.
function(outbox_unoptimised)
  foreach(name IN LISTS ARGN)
    target_compile_options(${name} PRIVATE -O0 -UNDEBUG)
  endforeach()
endfunction()

# outbox_tests(LABEL LIBRARY...): every file of tests/<label>, as <label>_tests. Most of the time to compile or lint a
# file goes on the library, so they are taken together.
function(outbox_tests label)
  file(GLOB sources CONFIGURE_DEPENDS ${label}/*.cpp)
  set(name ${label}_tests)
  outbox_program(${name} "${sources}" GTest::gtest_main ${ARGN})
  outbox_unoptimised(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set(common DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES LABELS ${label} TIMEOUT 300)
  # Suites named Exclusive* stop a server or change its global settings. Kafka has one port for a proxy.
  gtest_discover_tests(${name} TEST_FILTER "-Exclusive*:*Proxied.*/kafka" ${common})
  gtest_discover_tests(${name} TEST_FILTER "*Proxied.*/kafka" ${common} RESOURCE_LOCK kafka_proxy)
  gtest_discover_tests(${name} TEST_FILTER "Exclusive*" ${common} RUN_SERIAL ON)
endfunction()

outbox_tests(unit)
outbox_tests(property brokers outbox::postgres)
outbox_tests(store servers outbox::postgres)
outbox_tests(operate servers outbox::postgres outbox::dashboard outbox::webhook) # The last for libcurl.
outbox_tests(integration servers)
outbox_tests(postgres servers outbox::postgres)
outbox_tests(broker brokers)
outbox_tests(tool brokers outbox::postgres)
add_dependencies(tool_tests outboxctl orders travel)
outbox_tests(manual brokers outbox::postgres)

include(manual/examples.cmake)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(page_on_wrappers ${PROJECT_SOURCE_DIR}/docs/wrappers.md)
list(REMOVE_ITEM pages ${page_on_wrappers})
outbox_add_examples(manual_tests ${pages})

if(OUTBOX_WRAPPERS)
  add_library(wrappers INTERFACE)
  target_include_directories(wrappers SYSTEM INTERFACE ${OUTBOX_WRAPPERS}/include)
  target_link_options(wrappers INTERFACE -L${OUTBOX_WRAPPERS}/lib LINKER:-rpath,${OUTBOX_WRAPPERS}/lib)
  target_link_libraries(wrappers INTERFACE pqxx pq boost_charconv ssl crypto mysqlcppconn)
  outbox_tests(adapter servers wrappers)
  outbox_add_examples(adapter_tests ${page_on_wrappers})
endif()

add_subdirectory(headers)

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

outbox_program(fuzz fuzz/main.cpp brokers outbox::postgres)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

outbox_program(chaos_writer chaos/writer.cpp servers outbox::postgres)
add_dependencies(chaos_writer outboxctl)
# CTest's own limit would kill it before it could stop its servers.
add_test(NAME chaos COMMAND timeout 1100 ${CMAKE_CURRENT_SOURCE_DIR}/chaos/run ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  --seed 1 --faults 20 --messages 20000 --rate 500)
set_tests_properties(chaos PROPERTIES LABELS chaos TIMEOUT 1200)

outbox_program(demo demo/main.cpp servers outbox::postgres outbox::dashboard)
target_include_directories(demo PRIVATE ${PROJECT_SOURCE_DIR}/examples)
outbox_unoptimised(demo ewallet orders travel)
foreach(story orders ewallet)
  add_test(NAME demo.${story} COMMAND demo ${story})
endforeach()
add_test(NAME browser COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run test ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(demo.orders demo.ewallet browser PROPERTIES LABELS tool TIMEOUT 300 RUN_SERIAL ON)

outbox_program(bench bench/main.cpp brokers outbox::postgres)
target_compile_definitions(bench PRIVATE OUTBOX_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/peers/run"
  OUTBOX_COMPILER="${CMAKE_CXX_COMPILER}" OUTBOX_SOURCE="${PROJECT_SOURCE_DIR}"
  OUTBOX_MYSQL_INCLUDE_DIR="${OUTBOX_MYSQL_INCLUDE_DIR}")
add_dependencies(bench outboxctl)

# They share the table of the README's program.
foreach(way installed archive deb fetched)
  add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run ${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${way} PROPERTIES LABELS tool TIMEOUT 600 RESOURCE_LOCK shop)
endforeach()
