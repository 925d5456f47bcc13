cmake_minimum_required(VERSION 3.22)
project(service LANGUAGES CXX)

set(COMPONENTS mysql redis CACHE STRING "")
if(OUTBOX_SOURCE)
  add_subdirectory(${OUTBOX_SOURCE} outbox)
else()
  find_package(outbox 0.1 REQUIRED ${COMPONENTS})
endif()

add_executable(service service.cpp)
target_compile_options(service PRIVATE -Wall -Wextra -Werror)
# Otherwise the compiler would keep quiet about the installed headers.
set_target_properties(service PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
list(TRANSFORM COMPONENTS PREPEND outbox:: OUTPUT_VARIABLE libraries)
target_link_libraries(service PRIVATE ${libraries})
