cmake_minimum_required(VERSION 4.4)
project(ewallet LANGUAGES CXX)

if(NOT TARGET outbox::postgres)
  find_package(outbox REQUIRED COMPONENTS postgres redis)
endif()

add_executable(ewallet main.cpp)
target_link_libraries(ewallet PRIVATE outbox::postgres outbox::redis)
