/// @file
/// Typed endpoints: handlers that take a struct and return one. `<dunlin/api.hpp>` includes this.
#pragma once

#include <dunlin/detail/operation.hpp>

namespace dunlin::http {

/// A typed endpoint, which `http::endpoint` makes. It is a Handler, and its copies share the function.
class Endpoint {
 public:
  /// @cond
  explicit Endpoint(const detail::Operation* owned);
  [[nodiscard]] const std::shared_ptr<const detail::Operation>& operation() const noexcept { return operation_; }
  /// @endcond

  /// Answers `request`: reads the input, calls the function and waits for it, and writes the result as JSON.
  [[nodiscard]] Response operator()(Request& request) const;

 private:
  std::shared_ptr<const detail::Operation> operation_;
};

/// Makes a handler of `fn`, which takes its input as a described struct, and returns its output.
///
/// ```cpp
/// app.post("/shops/{shop}/orders", http::endpoint({.status = 201}, [&](const Context& ctx, const NewOrder& order) {
///   return store.add(ctx, order);  // a Result<Order>
/// }));
/// ```
///
/// `fn` may take a `const Context&`, a `Request&` and one input, in any order. Name their types: `auto` will not do.
/// Each member of the input comes from:
/// - the path, if the route's pattern has a parameter of its name;
/// - the place that a rule gives, such as `from_header`;
/// - or else the JSON body for POST, PUT and PATCH, and the query for other methods.
///
/// An input that is not a struct, such as a vector, is the whole body. If the input is bad, `fn` is not called, and the
/// client gets a 400 of type `application/problem+json` that lists the bad fields.
///
/// `fn` returns anything that `http::json` takes, nothing for a 204, or a Response; or a `Result` of one of those. An
/// error is answered as for any handler, but as `application/problem+json`. Many goroutines call `fn` at once.
///
/// Panics if a rule of the input or the output makes no sense, or if a status in `options` is out of range.
template <class F>
[[nodiscard]] Endpoint endpoint(const EndpointOptions& options, F fn) {
  constexpr bool is_typed = requires { std::function{fn}; };
  static_assert(is_typed, "an endpoint needs a function or a lambda whose parameters have types, and not auto");
  if constexpr (is_typed)
    return Endpoint(new detail::OperationOf<F, decltype(std::function{fn})>(options, std::move(fn)));
  std::unreachable();
}

/// Makes a typed endpoint with the default options.
template <class F>
[[nodiscard]] Endpoint endpoint(F fn) {
  static const EndpointOptions usual;
  return endpoint(usual, std::move(fn));
}

}  // namespace dunlin::http
