#include "api/schemas.hpp"

#include <dunlin/http/json.hpp>

#include <boost/core/demangle.hpp>
#include <stdexcept>

#include "content/rules.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

using boost::json::array;
using boost::json::object;
using Kind = JsonShape::Kind;

boost::json::value value_of(std::string_view json) {
  Result<boost::json::value> value = http::parse_json<boost::json::value>(json);
  if (!value) throw std::invalid_argument(fmt::format("a schema or a bound is not JSON: {}", json));
  return *std::move(value);
}

/// `shop::Page<shop::Order>` becomes `PageOrder`.
std::string name_of_type(const std::type_info& type) {
  std::string name;
  std::size_t kept = 0;  // the size of the parts that have ended
  for (const char each : boost::core::demangle(type.name())) {
    if (each == ':') name.resize(kept);
    if (each == '<' || each == ',' || each == '>') kept = name.size();
    if (is_alphanumeric(each) || each == '_') name += each;
  }
  return name;
}

object integer_schema(const JsonShape& shape) {
  object schema = {{"type", "integer"}, {"format", shape.most <= INT32_MAX ? "int32" : "int64"}};
  if (shape.least > INT32_MIN) schema["minimum"] = shape.least;
  if (shape.most != INT32_MAX && shape.most <= UINT32_MAX) schema["maximum"] = shape.most;
  return schema;
}

object or_null(object schema) {
  if (schema.empty()) return schema;
  boost::json::value* type = schema.if_contains("type");
  if (type == nullptr || !type->is_string() || schema.contains("enum"))
    return {{"anyOf", array{schema, object{{"type", "null"}}}}};
  *type = array{*type, "null"};
  return schema;
}

void add_rules_to(object& schema, Kind kind, const FieldRules& rules) {
  if (rules.least) schema["minimum"] = value_of(rules.least->text);
  if (rules.most) schema["maximum"] = value_of(rules.most->text);
  const std::string unit = kind == Kind::list ? "Items" : kind == Kind::map ? "Properties" : "Length";
  if (rules.shortest != 0) schema["min" + unit] = rules.shortest;
  if (longest_string(rules) != SIZE_MAX) schema["max" + unit] = longest_string(rules);
  if (rules.matches) schema["pattern"] = rules.pattern;
  array choices;
  for (const std::string& each : rules.choices)
    choices.push_back(kind == Kind::integer ? value_of(each) : boost::json::value(each));
  if (!choices.empty()) schema["enum"] = std::move(choices);
}

}  // namespace

object reference_to(std::string_view component) {
  return {{"$ref", fmt::format("#/components/schemas/{}", component)}};
}

object Schemas::of(const JsonShape& shape, const FieldRules* rules, Use use) {
  if (shape.kind == Kind::nullable || shape.kind == Kind::patch) return or_null(of(shape.inner(), rules, use));
  object schema =
      without_rules(shape, rules != nullptr && !rules->of_items.empty() ? rules->of_items.data() : nullptr, use);
  if (rules != nullptr) add_rules_to(schema, shape.kind, *rules);
  return schema;
}

object Schemas::without_rules(const JsonShape& shape, const FieldRules* of_items, Use use) {
  const auto parts = [&] {
    array all;
    for (const MemberShape& part : shape.members) all.push_back(of(part.shape(), nullptr, use));
    return all;
  };
  const auto of_size = [](object schema, std::size_t size) {
    if (size != 0) schema.insert({{"minItems", size}, {"maxItems", size}});
    return schema;
  };
  switch (shape.kind) {
    case Kind::literal: return value_of(shape.schema).as_object();
    case Kind::integer: return integer_schema(shape);
    case Kind::enumeration: return refer_to(shape, Use::output);
    case Kind::list: return of_size({{"type", "array"}, {"items", of(shape.inner(), of_items, use)}}, shape.most);
    case Kind::map: return {{"type", "object"}, {"additionalProperties", of(shape.inner(), of_items, use)}};
    case Kind::tuple: return of_size({{"type", "array"}, {"prefixItems", parts()}}, shape.members.size());
    case Kind::variant: return {{"anyOf", parts()}};
    default: return refer_to(shape, use);
  }
}

object Schemas::of_member(const MemberShape& member, Use use) {
  const FieldRules* rules = member.info.rules();
  object schema = of(member.shape(), rules, use);
  if (rules == nullptr) return schema;
  if (!rules->description.empty()) schema["description"] = rules->description;
  if (use != Use::output && !rules->default_json.empty() && rules->default_json != "null")
    schema["default"] = value_of(rules->default_json);
  return schema;
}

object Schemas::of_members(std::span<const MemberShape> members, Use use) {
  object properties;
  array required;
  for (const MemberShape& member : members) {
    properties[member.info.name()] = of_member(member, use);
    if (use == Use::output ? member.shape().kind != Kind::patch : member.info.is_required())
      required.emplace_back(member.info.name());
  }
  object schema = {{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  if (use == Use::strict_input) schema["additionalProperties"] = false;
  return schema;
}

object Schemas::refer_to(const JsonShape& shape, Use use) {
  std::string& name = names_[{&shape, use}];
  if (!name.empty()) return reference_to(name);
  name = name_of_type(*shape.type);
  if (use != Use::output && components.contains(name)) name += "Input";
  const std::string stem = name;
  for (int number = 2; components.contains(name); ++number) name = fmt::format("{}{}", stem, number);
  components[name] = nullptr;  // the struct may contain itself
  object schema = shape.kind == Kind::object
                      ? of_members(shape.members, use)
                      : object{{"type", "string"}, {"enum", array(shape.names.begin(), shape.names.end())}};
  components[name] = std::move(schema);
  return reference_to(name);
}

}  // namespace dunlin::http::detail
