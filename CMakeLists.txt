cmake_minimum_required(VERSION 3.22)
project(outbox VERSION 0.1.0 DESCRIPTION "A transactional outbox for C++20" LANGUAGES CXX)

option(OUTBOX_BUILD_TOOLS "Build outboxctl and the examples" ${PROJECT_IS_TOP_LEVEL})
option(OUTBOX_BUILD_TESTS "Build the tests, the demo and the benchmark" OFF)
option(OUTBOX_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/outbox-dependencies.cmake)

foreach(component IN LISTS outbox_components)
  add_library(outbox_${component} INTERFACE)
  add_library(outbox::${component} ALIAS outbox_${component})
  set_target_properties(outbox_${component} PROPERTIES EXPORT_NAME ${component})
  outbox_find_dependency(${component} missing)
  target_link_libraries(outbox_${component} INTERFACE outbox::dependency::${component})
  if(NOT component STREQUAL "core")
    target_link_libraries(outbox_${component} INTERFACE outbox_core)
  endif()
endforeach()

target_compile_features(outbox_core INTERFACE cxx_std_20)
target_include_directories(outbox_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(OUTBOX_BUILD_TOOLS OR OUTBOX_BUILD_TESTS)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of our own programs")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion)
  add_subdirectory(tools/outboxctl)
  add_subdirectory(examples/ewallet)
  add_subdirectory(examples/orders)
  add_subdirectory(examples/travel)
endif()

if(OUTBOX_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(OUTBOX_INSTALL)
  include(cmake/install.cmake)
endif()
