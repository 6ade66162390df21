// A typed endpoint's function, with what the binder and the OpenAPI document need to know of its types.
#pragma once

#include <dunlin/detail/json_shape.hpp>
#include <dunlin/http/endpoint_options.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/http/router.hpp>

namespace dunlin::http::detail {

struct InputType {
  std::span<const MemberReader> readers = {};  // an input that is no struct has one, with no name
  std::span<const MemberShape> shapes = {};    // of the same members
  ShapeGetter shape = nullptr;
  void (*reset)(void* input) = nullptr;
};

template <class T>
inline constexpr MemberReader whole_reader{
    {.is_optional = JsonOptional<T>}, {}, [](JsonReader& json, void* input, const JsonPath* path, bool /*again*/) {
      return decode_json(json, *static_cast<T*>(input), path);
    }};
template <class T>
inline constexpr MemberShape whole_shape{whole_reader<T>.info, shape_of<T>};

template <class T>
consteval InputType input_type_of() {
  constexpr auto reset = [](void* input) { forget_json(*static_cast<T*>(input)); };
  if constexpr (JsonStruct<T> && !ReadsItself<T>) {
    return {member_readers<T>, member_shapes<T>, shape_of<T>, reset};
  } else {
    static_assert(!JsonString<T> && !std::is_arithmetic_v<T>,
                  "an endpoint's input must be a described struct, whose members give the parameters their names");
    return {{&whole_reader<T>, 1}, {&whole_shape<T>, 1}, shape_of<T>, reset};
  }
}

class Operation {
 public:
  Operation(const http::EndpointOptions& given, const InputType& its_input, ShapeGetter its_output, bool is_response);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation();

  virtual http::Response answer(http::Request& request) const = 0;

  /// Where the member at `index` of the input is found, in a request for that route.
  [[nodiscard]] Source source_of(std::size_t index, std::string_view method, std::string_view pattern) const;

  http::EndpointOptions options;  // with its status filled in
  const InputType input;
  const ShapeGetter output;  // null if there is no JSON
  const bool returns_response;

 protected:
  /// Fills `object`, which is of the input's type.
  Result<> bind(http::Request& request, void* object) const;
  [[nodiscard]] static http::Response refuse(const Error& error, const http::Request& request);
  [[nodiscard]] http::Response no_content() const;

 private:
  std::vector<std::pair<std::string_view, Source>> members_;  // the names, and where the rules put them
  bool has_whole_body_ = false;
};

struct NoInput {};

template <class Parameter>
using IsInput = std::bool_constant<!OneOf<std::remove_cvref_t<Parameter>, Context, http::Request>>;

template <class T>
struct WithoutResult : std::type_identity<T> {};
template <class T>
  requires dunlin::detail::is_result<T>
struct WithoutResult<T> : std::type_identity<typename T::value_type> {};

template <class F, class Signature>
class OperationOf;

template <class F, class Returned, class... Parameter>
class OperationOf<F, std::function<Returned(Parameter...)>> final : public Operation {
  using Inputs = boost::mp11::mp_copy_if<boost::mp11::mp_list<Parameter...>, IsInput>;
  static_assert(boost::mp11::mp_size<Inputs>::value <= 1,
                "an endpoint takes one input: make its values the members of a described struct");
  using Input = std::remove_cvref_t<boost::mp11::mp_front<boost::mp11::mp_push_back<Inputs, NoInput>>>;
  using Output = typename WithoutResult<std::remove_cvref_t<Returned>>::type;

 public:
  OperationOf(const http::EndpointOptions& given, F fn)
      : Operation(given, type_of_input(), shape_of_output(), std::same_as<Output, http::Response>),
        fn_(std::move(fn)) {}

  http::Response answer(http::Request& request) const override {
    Input given{};
    if (const Result<> bound = bind(request, &given); !bound) return refuse(bound.error(), request);
    if constexpr (std::is_void_v<Returned>) {
      fn_(argument<Parameter>(request, given)...);
      return no_content();
    } else if constexpr (!dunlin::detail::is_result<std::remove_cvref_t<Returned>>) {
      return reply(fn_(argument<Parameter>(request, given)...));
    } else {
      auto result = fn_(argument<Parameter>(request, given)...);
      if (!result) return refuse(result.error(), request);
      if constexpr (std::is_void_v<Output>)
        return no_content();
      else
        return reply(*std::move(result));
    }
  }

 private:
  static consteval InputType type_of_input() {
    if constexpr (std::same_as<Input, NoInput>)
      return {};
    else
      return input_type_of<Input>();
  }

  static consteval ShapeGetter shape_of_output() {
    if constexpr (OneOf<Output, void, http::Response>)
      return nullptr;
    else
      return shape_of<Output>;
  }

  template <class Wanted>
  static decltype(auto) argument(http::Request& request, Input& given) {
    if constexpr (IsInput<Wanted>::value)
      return static_cast<Wanted&&>(given);
    else if constexpr (std::same_as<std::remove_cvref_t<Wanted>, Context>)
      return request.context();
    else
      return request;
  }

  template <class Value>
  http::Response reply(Value&& value) const {
    if constexpr (std::same_as<Output, http::Response>)
      return std::forward<Value>(value);
    else
      return json_response(encode_json_text(value), options.status);
  }

  mutable F fn_;
};

}  // namespace dunlin::http::detail
