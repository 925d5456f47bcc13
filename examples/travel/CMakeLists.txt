cmake_minimum_required(VERSION 4.4)
project(travel LANGUAGES CXX)

if(NOT TARGET outbox::mysql)
  find_package(outbox REQUIRED COMPONENTS mysql kafka rabbitmq webhook)
endif()

add_executable(travel main.cpp)
target_link_libraries(travel PRIVATE outbox::mysql outbox::kafka outbox::rabbitmq outbox::webhook)
