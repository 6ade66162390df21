/// @file
/// `Context`, which tells work when to stop and carries values such as a request's id.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/context_node.hpp>
#include <dunlin/detail/mistake.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin {

class CancelContext;

/// Names a value of type `T` in a Context. Define each key once: `inline const Key<std::string> user{"user"};`
///
/// A key is identified by its address, so two keys with the same name are different keys.
template <class T>
class Key {
 public:
  /// Makes a key. The key does not copy `name`, so pass a string literal.
  constexpr explicit Key(std::string_view name = {}) noexcept : name_(name) {}

  /// Does not compile, because the key would keep a view of a temporary string.
  template <std::same_as<std::string> Temporary>
  explicit Key(Temporary&& name) = delete;  // the name is not copied
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key() = default;

  /// Returns the name that the key was given. Look-ups do not use the name.
  [[nodiscard]] constexpr std::string_view name() const noexcept { return name_; }

 private:
  std::string_view name_;
};

/// Tells work when to stop, and carries values that belong to that work.
///
/// Functions that wait take a Context as their first argument, and fail when it is cancelled. Pass your context on to
/// the functions that you call, or pass a child that has a shorter deadline:
///
/// ```cpp
/// Result<http::Reply> fetch_quickly(const Context& ctx, const http::Client& client) {
///   return client.get(ctx.with_timeout(2s), "http://127.0.0.1:8080/");
/// }
/// ```
///
/// A context is cancelled when its deadline passes, or when someone calls `cancel` on it or on an ancestor. Cancelling
/// a child does not affect its parent.
///
/// A Context is immutable and cheap to copy, and any thread may use it. Of its member functions, only `wait` waits.
class Context {
 public:
  /// Makes the background context, which has no values and is never cancelled.
  Context() noexcept = default;

  /// Returns a child that is also cancelled at `deadline`. This allocates nothing, and starts no timer until something
  /// waits on the child.
  [[nodiscard]] Context with_deadline(TimePoint deadline) const noexcept {
    return {node_, std::min(deadline_, deadline)};
  }

  /// Returns a child that is also cancelled when `timeout` has passed, counted from now.
  template <class Rep, class Period>
  [[nodiscard]] Context with_timeout(std::chrono::duration<Rep, Period> timeout) const noexcept {
    return with_deadline(detail::after(detail::saturate(timeout)));
  }

  /// @cond
  template <class Number>
    requires std::is_arithmetic_v<Number>
  DUNLIN_MISTAKE("give it a unit, as in with_timeout(5s)")
  Context with_timeout(Number) const;
  /// @endcond

  /// Returns a child that you can cancel. Destroying the child does not cancel it, and leaks nothing.
  [[nodiscard]] CancelContext with_cancel() const;

  /// Returns a child that has the same values, but has no deadline and is never cancelled. Use it for work that must
  /// finish even if the caller gives up.
  [[nodiscard]] Context without_cancel() const;

  /// Returns a child in which `key` has `value`.
  template <class T>
  [[nodiscard]] Context with_value(const Key<T>& key, std::type_identity_t<T> value) const {
    return {detail::NodeRef(new detail::ValueNode<T>(node_, &key, std::move(value))), deadline_};
  }

  /// Does not compile, because a key is identified by its address and so cannot be a temporary.
  template <class T>
  Context with_value(const Key<T>&& key, std::type_identity_t<T> value) const = delete;

  /// Returns the value of `key` in this context or its nearest ancestor that has one, or else null. The pointer is
  /// valid for as long as this Context exists.
  template <class T>
  [[nodiscard]] const T* value(const Key<T>& key) const noexcept {
    const detail::ContextNode* node = detail::find_value(node_.get(), &key);
    return node != nullptr ? &static_cast<const detail::ValueNode<T>*>(node)->value : nullptr;
  }

  /// Returns true if the context has been cancelled or its deadline has passed.
  [[nodiscard]] bool done() const noexcept;

  /// Returns success until the context is cancelled. After that it returns the context's error: `Errc::canceled` or
  /// `Errc::deadline_exceeded`, whichever happened first.
  [[nodiscard]] Result<> check() const noexcept;

  /// Like `check`, but returns the error that was passed to `CancelContext::cancel`, if there was one.
  [[nodiscard]] Result<> cause() const noexcept;

  /// Returns the earliest deadline of this context and its ancestors, or nothing if there is none.
  [[nodiscard]] std::optional<TimePoint> deadline() const noexcept {
    return deadline_ != detail::never ? std::optional(deadline_) : std::nullopt;
  }

  /// Waits until the context is cancelled.
  void wait() const;

 private:
  friend class CancelContext;
  friend struct detail::ContextAccess;

  Context(detail::NodeRef node, TimePoint deadline) noexcept : node_(std::move(node)), deadline_(deadline) {}

  detail::NodeRef node_;
  TimePoint deadline_ = detail::never;
};

/// A Context that you can cancel, from `Context::with_cancel`. Any copy of a CancelContext can cancel it.
class CancelContext : public Context {
 public:
  /// Cancels this context and its descendants, without waiting for the work that uses them. `cause()` then returns
  /// `cause`. Only the first call has an effect. Any thread may call it.
  void cancel(const Error& cause = Errc::canceled) const;

 private:
  friend class Context;
  explicit CancelContext(Context context) noexcept : Context(std::move(context)) {}
};

}  // namespace dunlin
