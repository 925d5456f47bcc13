# Writes the dashboard's files and the chart library into a header, so that the page needs nothing from the network.

# outbox_embed_page(PAGE_FOLDER CHART_JS HEADER)
function(outbox_embed_page folder chart header)
  file(GLOB files "${folder}/*.html" "${folder}/*.css" "${folder}/*.js")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(type.html "text/html")
  set(type.css "text/css")
  set(type.js "text/javascript")
  set(entries "")
  foreach(file IN LISTS files chart)
    get_filename_component(name "${file}" NAME)
    get_filename_component(extension "${file}" LAST_EXT)
    if(name STREQUAL "index.html")
      set(name "")
    elseif(file STREQUAL chart)
      set(name chart.js)
    endif()
    file(READ "${file}" bytes HEX)
    string(LENGTH "${bytes}" digits)
    math(EXPR size "${digits} / 2")
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND entries "    {\"/${name}\", \"${type${extension}}; charset=utf-8\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${header}" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace outbox::detail {
struct DashboardFile {
  const char* path;
  const char* type;
  std::string_view content;
};
inline constexpr DashboardFile dashboard_files[] = {
@entries@};
}
]])
endfunction()
