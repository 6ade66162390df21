// JSON Schemas for the types of a service, and the components that they refer to.
#pragma once

#include <dunlin/detail/json_shape.hpp>

#include <map>

namespace dunlin::http::detail {

/// A struct has a schema for each: what a client may leave out, the server always sends.
enum class Use : std::uint8_t { output, input, strict_input };

class Schemas {
 public:
  /// `rules` may be null.
  boost::json::object of(const JsonShape& shape, const FieldRules* rules, Use use);
  /// With its description and its default.
  boost::json::object of_member(const MemberShape& member, Use use);
  boost::json::object of_members(std::span<const MemberShape> members, Use use);

  boost::json::object components;

 private:
  boost::json::object refer_to(const JsonShape& shape, Use use);
  boost::json::object without_rules(const JsonShape& shape, const FieldRules* of_items, Use use);

  std::map<std::pair<const JsonShape*, Use>, std::string> names_;
};

boost::json::object reference_to(std::string_view component);

}  // namespace dunlin::http::detail
