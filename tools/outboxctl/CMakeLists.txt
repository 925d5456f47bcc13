find_package(CLI11 2 QUIET)
if(NOT CLI11_FOUND)
  message(FATAL_ERROR "outboxctl needs libcli11-dev. Install that, or take only the library: -DOUTBOX_BUILD_TOOLS=OFF")
endif()

add_executable(outboxctl main.cpp)
target_link_libraries(outboxctl PRIVATE outbox::mysql outbox::postgres outbox::redis outbox::rabbitmq outbox::kafka
  outbox::webhook outbox::dashboard CLI11::CLI11)
target_compile_definitions(outboxctl PRIVATE OUTBOX_VERSION="${PROJECT_VERSION}")
# A distribution's own runtime may be older than the compiler's.
target_link_options(outboxctl PRIVATE -static-libstdc++ -static-libgcc)
# Once installed, it must still find a client library from outside the system's folders.
set_target_properties(outboxctl PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
