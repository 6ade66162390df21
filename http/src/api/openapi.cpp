#include <dunlin/http/endpoint.hpp>
#include <dunlin/http/openapi.hpp>

#include <openssl/sha.h>

#include <embedded/api_page.hpp>
#include <set>

#include "api/schemas.hpp"
#include "api/sources.hpp"
#include "message/base64.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace detail {
namespace {

using boost::json::array;
using boost::json::object;

constexpr std::string_view problem_schema = R"({
  "type": "object",
  "description": "Why a request has failed (RFC 9457).",
  "required": ["title", "status", "detail"],
  "properties": {
    "title": {"type": "string"},
    "status": {"type": "integer"},
    "detail": {"type": "string"},
    "errors": {"type": "array", "description": "The bad fields of the request.", "items": {
      "type": "object",
      "required": ["in", "field", "detail"],
      "properties": {
        "in": {"type": "string", "enum": ["path", "query", "header", "cookie", "body"]},
        "field": {"type": "string"},
        "detail": {"type": "string"},
        "pointer": {"type": "string"}}}}}})";

object& child(object& parent, std::string_view name) {
  return parent.emplace(name, object()).first->value().as_object();
}

object media(std::string_view type, object schema) {
  return {{type, object{{"schema", std::move(schema)}}}};
}

/// Joins the letters and digits of `text` to `name`, with a capital at the start of each word.
void append_words(std::string& name, std::string_view text) {
  bool starts_word = true;
  for (const char each : text) {
    if (is_alphanumeric(each)) name += starts_word && each >= 'a' ? static_cast<char>(each - 'a' + 'A') : each;
    starts_word = !is_alphanumeric(each);
  }
}

class Document {
 public:
  explicit Document(std::vector<http::RouteInfo> routes) {
    std::erase_if(routes, [](const http::RouteInfo& route) {
      return !route.operation || !has_token("GET,PUT,POST,DELETE,OPTIONS,HEAD,PATCH,TRACE", route.method);
    });
    schemas_.components["Problem"] = http::parse_json<boost::json::value>(problem_schema).value();
    // A struct that is both keeps its own name as an output.
    for (const http::RouteInfo& route : routes) {
      if (route.operation->output != nullptr) schemas_.of(route.operation->output(), nullptr, Use::output);
    }
    for (const http::RouteInfo& route : routes) add(route);
  }

  object finish(const http::OpenApiOptions& options) {
    object document = {{"openapi", "3.1.0"}, {"info", object{{"title", options.title}, {"version", options.version}}}};
    if (!options.description.empty()) child(document, "info")["description"] = options.description;
    array servers;
    for (const std::string& url : options.servers) servers.push_back(object{{"url", url}});
    if (!servers.empty()) document["servers"] = std::move(servers);
    document["paths"] = std::move(paths_);
    child(document, "components")["schemas"] = std::move(schemas_.components);
    if (!security_schemes_.empty()) child(document, "components")["securitySchemes"] = std::move(security_schemes_);
    return document;
  }

 private:
  void add(const http::RouteInfo& route) {
    const http::EndpointOptions& options = route.operation->options;
    std::string path;
    std::string name = in_lower_case(route.method);
    std::set<std::string_view> in_path;
    for (std::string_view rest = route.pattern; !rest.empty();) {
      const PatternSegment segment(take_segment(rest));
      const bool is_literal = segment.kind == PatternSegment::literal;
      path += is_literal ? fmt::format("/{}", segment.name) : fmt::format("/{{{}}}", segment.name);
      append_words(name, fmt::format("{}{}", is_literal ? "" : "by ", segment.name));
      if (!is_literal) in_path.insert(segment.name);
    }
    const std::string stem = options.name.empty() ? name : options.name;
    name = stem;
    for (int number = 2; !names_.insert(name).second; ++number) name = fmt::format("{}{}", stem, number);

    object operation = {{"operationId", name}};
    if (!options.summary.empty()) operation["summary"] = options.summary;
    if (!options.description.empty()) operation["description"] = options.description;
    if (!options.tag.empty()) operation["tags"] = array(1, boost::json::value(options.tag));
    add_input(operation, route, std::move(in_path));
    operation["responses"] = responses_of(route);
    object requirement;
    for (const http::SecurityScheme& scheme : route.security) requirement[name_of_scheme(scheme)] = array();
    if (!requirement.empty()) operation["security"] = array(1, requirement);
    child(paths_, path)[in_lower_case(route.method)] = std::move(operation);
  }

  void add_input(object& operation, const http::RouteInfo& route, std::set<std::string_view> in_path) {
    const InputType& input = route.operation->input;
    const Use use = route.operation->options.strict ? Use::strict_input : Use::input;
    const auto set_body = [&](object schema, bool is_required) {
      operation["requestBody"] = {{"required", is_required}, {"content", media("application/json", std::move(schema))}};
    };
    array parameters;
    std::vector<MemberShape> in_body;
    for (std::size_t index = 0; index < input.shapes.size(); ++index) {
      const MemberShape& member = input.shapes[index];
      const Source source = route.operation->source_of(index, route.method, route.pattern);
      if (source == Source::body) {
        in_body.push_back(member);
      } else if (source == Source::whole_body) {
        set_body(schemas_.of_member(member, use), member.info.is_required());
      } else {
        parameters.push_back(parameter_of(member, input.readers[index], source));
        if (source == Source::path) in_path.erase(member.info.name());
      }
    }
    for (const std::string_view name : in_path)
      parameters.push_back(
          object{{"name", name}, {"in", "path"}, {"required", true}, {"schema", object{{"type", "string"}}}});
    if (!parameters.empty()) operation["parameters"] = std::move(parameters);
    if (in_body.empty()) return;
    set_body(in_body.size() == input.shapes.size() ? schemas_.of(input.shape(), nullptr, use)
                                                   : schemas_.of_members(in_body, use),
             std::ranges::any_of(in_body, [](const MemberShape& each) { return each.info.is_required(); }));
  }

  /// A parameter may be missing, but cannot be null.
  object parameter_of(MemberShape member, const MemberReader& reader, Source source) {
    if (member.info.is_optional) member.shape = member.shape().inner;
    object parameter = {{"name", name_at_source(member.info)},
                        {"in", name_of(source)},
                        {"required", source == Source::path || is_required_parameter(reader)}};
    object schema = schemas_.of_member(member, Use::input);
    if (const boost::json::value* description = schema.if_contains("description"))
      parameter["description"] = *description;
    if (reader.text_form.kind == TextForm::Kind::json && !reader.text_form.is_list) {
      parameter["content"] = media("application/json", std::move(schema));
    } else {
      parameter["schema"] = std::move(schema);
    }
    return parameter;
  }

  object responses_of(const http::RouteInfo& route) {
    const Operation& operation = *route.operation;
    object responses;
    const auto add_status = [&responses](int status) -> object& {
      object& response = child(responses, std::to_string(status));
      response["description"] = http::reason_phrase(status);
      return response;
    };
    object& success = add_status(operation.options.status);
    if (operation.output != nullptr)
      success["content"] = media("application/json", schemas_.of(operation.output(), nullptr, Use::output));

    std::set<int> errors(operation.options.errors.begin(), operation.options.errors.end());
    if (!operation.input.readers.empty()) errors.insert(400);
    if (!route.security.empty()) errors.insert(401);
    object content = media("application/problem+json", reference_to("Problem"));
    for (const int status : errors) add_status(status)["content"] = content;
    child(content, "text/plain")["schema"] = object{{"type", "string"}};  // from middleware, or the server itself
    responses["default"] = {{"description", "Any other failure"}, {"content", content}};
    return responses;
  }

  std::string name_of_scheme(const http::SecurityScheme& scheme) {
    using enum http::SecurityScheme::Kind;
    const std::string_view kind = std::array{"bearer", "basic", "header", "cookie"}[std::to_underlying(scheme.kind)];
    std::string name(kind);
    append_words(name, scheme.name);
    object& described = child(security_schemes_, name);
    if (scheme.kind == header || scheme.kind == cookie) {
      described = {{"type", "apiKey"}, {"in", kind}, {"name", scheme.name}};
    } else {
      described = {{"type", "http"}, {"scheme", kind}};
      if (scheme.kind == bearer && !scheme.name.empty()) described["bearerFormat"] = scheme.name;
    }
    return name;
  }

  Schemas schemas_;
  object paths_;
  object security_schemes_;
  std::set<std::string> names_;
};

std::string hash_source(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("'sha256-{}'", in_base64(std::as_bytes(std::span(digest))));
}

}  // namespace
}  // namespace detail

std::string openapi_document(const Router& router, const OpenApiOptions& options) {
  return json(detail::Document(router.routes()).finish(options)).body;
}

// The page is one file, so that it takes only one of the service's paths. Its policy names its own script and style.
void add_openapi(Router& router, const OpenApiOptions& options) {
  namespace page = detail::api_page;
  const auto document = std::make_shared<const std::string>(openapi_document(router, options));
  router.get("/openapi.json", [document](Request&) { return shared_bytes(document, "application/json"); });

  std::string html(page::index_html);
  html.insert(html.find("</head>"),
              fmt::format("<style>{}</style><script type=\"module\">{}</script>", page::page_css, page::page_js));
  const std::string policy = fmt::format(
      "default-src 'none'; connect-src 'self'; img-src data:; frame-ancestors 'none'; style-src {}; script-src {}",
      detail::hash_source(page::page_css), detail::hash_source(page::page_js));
  router.get("/docs", [policy, bytes = std::make_shared<const std::string>(std::move(html))](Request&) {
    Response response = shared_bytes(bytes, "text/html; charset=utf-8");
    response.headers.add("Content-Security-Policy", policy);
    return response;
  });
}

}  // namespace dunlin::http
