include("${CMAKE_CURRENT_LIST_DIR}/outbox-dependencies.cmake")

# With no component named, all whose dependencies are there can be linked.
set(_outbox_wanted ${outbox_FIND_COMPONENTS})
if(NOT _outbox_wanted)
  set(_outbox_wanted ${outbox_components})
endif()

foreach(_outbox_component core ${_outbox_wanted})
  set(_outbox_problem "")
  if(_outbox_component IN_LIST outbox_components)
    outbox_find_dependency(${_outbox_component} _outbox_package)
    if(_outbox_package)
      set(_outbox_problem "needs ${_outbox_package}. Install it, or add its prefix to CMAKE_PREFIX_PATH.")
    endif()
  else()
    list(JOIN outbox_components ", " _outbox_known)
    set(_outbox_problem "does not exist. The components are ${_outbox_known}.")
  endif()

  string(COMPARE EQUAL "${_outbox_problem}" "" outbox_${_outbox_component}_FOUND)
  if(_outbox_problem AND (outbox_FIND_REQUIRED_${_outbox_component} OR _outbox_component STREQUAL "core"))
    set(outbox_FOUND FALSE)
    set(outbox_NOT_FOUND_MESSAGE "The component '${_outbox_component}' ${_outbox_problem}")
    return()
  endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/outbox-targets.cmake")
