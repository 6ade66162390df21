// From a request to the input of a typed endpoint.
#include <dunlin/http/endpoint.hpp>
#include <dunlin/http/form.hpp>

#include <boost/container/small_vector.hpp>
#include <set>
#include <stdexcept>

#include "api/sources.hpp"
#include "content/problem.hpp"
#include "message/access.hpp"
#include "message/syntax.hpp"

namespace dunlin::http {
namespace detail {
namespace {

using Texts = boost::container::small_vector<std::string_view, 4>;

bool has_parameter(std::string_view pattern, std::string_view name) noexcept {
  for (std::size_t brace = 0; (brace = pattern.find('{')) != std::string_view::npos;) {
    pattern.remove_prefix(brace + 1);
    if (pattern.starts_with(name) &&
        (pattern.substr(name.size()).starts_with('}') || pattern.substr(name.size()).starts_with("...")))
      return true;
  }
  return false;
}

/// A struct's rules are made at their first use, and a mistake in one should show when the program starts.
void make_all_rules(const JsonShape& shape, std::set<const JsonShape*>& seen) {
  if (!seen.insert(&shape).second) return;
  if (shape.inner != nullptr) make_all_rules(shape.inner(), seen);
  for (const MemberShape& member : shape.members) {
    std::ignore = member.info.rules();
    make_all_rules(member.shape(), seen);
  }
}

/// A form sends an empty text for a field that was left blank, which is no value unless the member is a string. Commas
/// separate the items of a list, unless they could be a part of a string in a query.
void add_text(Texts& texts, std::string_view text, TextForm form, Source source) {
  using enum TextForm::Kind;
  if (!form.is_list || form.kind == json || (form.kind == string && source == Source::query)) {
    if (!text.empty() || form.kind == string) texts.push_back(text);
    return;
  }
  while (!text.empty()) {
    if (const std::string_view item = trim(take_until(text, ',')); !item.empty()) texts.push_back(item);
  }
}

Texts texts_of(const http::Request& request, const MemberReader& member, Source source) {
  const std::string_view name = name_at_source(member.info);
  Texts texts;
  const auto add = [&](std::string_view text) { add_text(texts, text, member.text_form, source); };
  if (source == Source::path) {
    add(request.param(name));
  } else if (source == Source::header) {
    std::ranges::for_each(request.headers().all(name), add);
  } else {
    for (const auto& [given, value] : source == Source::query ? request.query() : request.cookies()) {
      const bool has_brackets = member.text_form.is_list && given.size() == name.size() + 2 &&
                                given.starts_with(name) && given.ends_with("[]");
      if (given == name || has_brackets) add(value);
    }
  }
  if (!member.text_form.is_list && texts.size() > 1) texts.resize(1);
  return texts;
}

class Binder {
 public:
  Binder(const Operation& operation, http::Request& request, void* object) noexcept
      : operation_(operation), members_(operation.input.readers), request_(request), object_(object) {}

  // The body comes first, since it starts the input afresh if it has to wait for memory.
  Result<> bind() {
    boost::container::small_vector<Source, 16> sources;
    MemberSet elsewhere;
    const MemberReader* whole = nullptr;
    const std::string_view method = request_.method();
    const std::string_view inner_route = RequestAccess::innermost_route(request_);
    for (std::size_t index = 0; index < members_.size(); ++index) {
      Source source = operation_.source_of(index, method, request_.route());
      if (inner_route.data() != request_.route().data() &&
          operation_.source_of(index, method, inner_route) == Source::path)
        source = Source::path;
      elsewhere[index] = source != Source::body;
      if (source == Source::whole_body) whole = &members_[index];
      sources.push_back(source);
    }
    if (whole != nullptr || std::ranges::count(sources, Source::body) != 0) DUNLIN_TRY(read_body(whole, elsewhere));
    std::vector<FieldProblem> in_body = std::exchange(problems_, {});
    for (std::size_t index = 0; index < members_.size(); ++index) {
      if (sources[index] != Source::body && sources[index] != Source::whole_body)
        read_parameter(members_[index], sources[index]);
    }
    if (problems_.empty() && in_body.empty()) return {};
    std::ranges::move(in_body, std::back_inserter(problems_));
    return refusal();
  }

 private:
  Result<> read_body(const MemberReader* whole, const MemberSet& elsewhere) {
    std::string_view body = DUNLIN_TRY(http::read_content(request_));
    if (body.empty() && whole != nullptr && !whole->info.is_required()) return {};
    if (body.empty() && whole == nullptr) body = "{}";
    Result<JsonReader> json = JsonReader::open(body, &request_);
    if (!json) {
      problems_.push_back({"body", {.field = {}, .pointer = {}, .complaint = json.error().message()}});
      is_malformed_ = true;
      return {};
    }
    json->is_strict = operation_.options.strict;
    json->faults = &faults_;
    const JsonPath root{nullptr, {}, whole != nullptr ? whole->info.rules() : nullptr};
    for (;;) {
      const Result<> read = whole != nullptr ? whole->decode(*json, object_, &root, false)
                                             : decode_json_members(*json, object_, members_, nullptr, elsewhere);
      if (read || read.error() != Errc::full) {
        keep_faults(Source::body, read);
        return {};
      }
      operation_.input.reset(object_);
      DUNLIN_TRY(json->start_again());
    }
  }

  /// A query has no way to write an empty list but to leave it out.
  void read_parameter(const MemberReader& member, Source source) {
    const Texts texts = texts_of(request_, member, source);
    if (texts.empty() && !member.info.is_required()) return;
    const JsonPath path{nullptr, name_at_source(member.info), member.info.rules()};
    if (texts.empty() && is_required_parameter(member)) return keep_faults(source, json_mismatch(&path, "is missing"));
    const auto decode = [&](JsonReader& json) { return member.decode(json, object_, &path, false); };
    keep_faults(source, decode_texts({texts.data(), texts.size()}, member.text_form, &path, &faults_, decode));
  }

  void keep_faults(Source source, const Result<>& outcome) {
    if (outcome && faults_.empty()) [[likely]]
      return;
    if (!outcome && faults_.size() < JsonReader::most_faults)
      faults_.push_back(*outcome.error().find_detail<JsonFault>());
    for (JsonFault& fault : std::exchange(faults_, {})) problems_.push_back({name_of(source), std::move(fault)});
  }

  std::unexpected<Error> refusal() {
    const bool is_cut_short = problems_.size() >= JsonReader::most_faults;
    if (is_cut_short) problems_.resize(JsonReader::most_faults);
    const JsonFault& first = problems_.front().fault;
    std::string detail = !first.field.empty() ? fmt::format("{} {}", first.field, first.complaint)
                         : is_malformed_      ? first.complaint
                                              : "the body " + first.complaint;
    if (problems_.size() > 1)
      detail += fmt::format(", and {}{} more", is_cut_short ? "at least " : "", problems_.size() - 1);
    return dunlin::fail(http::fail(400, std::move(detail)).error().with_detail(std::move(problems_)));
  }

  const Operation& operation_;
  const std::span<const MemberReader> members_;
  http::Request& request_;
  void* const object_;
  std::vector<JsonFault> faults_;  // of the part that is being read
  std::vector<FieldProblem> problems_;
  bool is_malformed_ = false;
};

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): a copy here keeps the templates small
Operation::Operation(const http::EndpointOptions& given, const InputType& its_input, ShapeGetter its_output,
                     bool is_response)
    : options(given), input(its_input), output(its_output), returns_response(is_response) {
  if (options.status == 0) options.status = output != nullptr || returns_response ? 200 : 204;
  if (options.status < 200 || options.status > 399 ||
      std::ranges::any_of(options.errors, [](int each) { return each < 400 || each > 599; }))
    throw std::invalid_argument("an endpoint's status must be from 200 to 399, and its errors from 400 to 599");
  std::set<const JsonShape*> seen;
  for (const ShapeGetter shape : {input.shape, output}) {
    if (shape != nullptr) make_all_rules(shape(), seen);
  }
  for (const MemberReader& each : input.readers) members_.emplace_back(each.info.name(), source_by_rule(each.info));
  const auto wholes = std::ranges::count(members_ | std::views::values, Source::whole_body);
  if (wholes > 1) throw std::invalid_argument("only one member of an endpoint's input can be from_body");
  has_whole_body_ = wholes == 1;
}

Operation::~Operation() = default;

Source Operation::source_of(std::size_t index, std::string_view method, std::string_view pattern) const {
  const auto& [name, source] = members_[index];
  if (source != Source::usual) return source;
  if (has_parameter(pattern, name)) return Source::path;
  return !has_whole_body_ && (method == "POST" || method == "PUT" || method == "PATCH") ? Source::body : Source::query;
}

Result<> Operation::bind(http::Request& request, void* object) const {
  DUNLIN_TRY(refuse_forged_json(request));
  return Binder(*this, request, object).bind();
}

http::Response Operation::refuse(const Error& error, const http::Request& request) {
  http::Response plain = error_response(error, request);
  if (plain.body.ends_with('\n')) plain.body.pop_back();
  const auto* fields = error.find_detail<std::vector<FieldProblem>>();
  http::Response response =
      problem_response(plain.status, plain.body, fields != nullptr ? *fields : std::span<const FieldProblem>());
  if (const auto pause = plain.headers.get("Retry-After")) response.headers.add("Retry-After", *pause);
  return response;
}

http::Response Operation::no_content() const {
  return {.status = options.status};
}

}  // namespace detail

Endpoint::Endpoint(const detail::Operation* owned) : operation_(owned) {}

Response Endpoint::operator()(Request& request) const {
  return operation_->answer(request);
}

}  // namespace dunlin::http
