# outbox_add_examples(TARGET PAGE...): gives it the C++ of those pages, as "examples.inc".
function(outbox_add_examples target)
  set(folder ${PROJECT_BINARY_DIR}/outbox-generated/${target})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/examples.awk)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script} ${ARGN})
  # Now and not in the build, so that the linter finds it too.
  execute_process(COMMAND awk -f ${script} ${ARGN} OUTPUT_VARIABLE examples COMMAND_ERROR_IS_FATAL ANY)
  file(CONFIGURE OUTPUT ${folder}/examples.inc CONTENT "@examples@" @ONLY)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
