cmake_minimum_required(VERSION 4.4)
project(orders LANGUAGES CXX)

if(NOT TARGET outbox::mysql)
  find_package(outbox REQUIRED COMPONENTS mysql redis)
endif()

add_executable(orders main.cpp)
target_link_libraries(orders PRIVATE outbox::mysql outbox::redis)
