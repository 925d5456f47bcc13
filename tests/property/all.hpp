#pragma once
#include "property/requests.hpp"
#include "property/sql.hpp"
#include "property/urls.hpp"
#include "property/wire.hpp"

namespace property {

inline std::vector<Property> all() {
  std::vector<Property> properties;
  for (const auto& some : {about_urls(), about_sql(), about_the_wire(), about_requests()})
    properties.insert(properties.end(), some.begin(), some.end());
  return properties;
}

}  // namespace property
