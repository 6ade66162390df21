// A Context says when work should stop, and carries the values that belong to that work.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/context_node.hpp>

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin {

class CancelContext;

/// Names a value in a Context. A key is known by its address: `inline const Key<std::string> user{"user"};`
template <class T>
class Key {
 public:
  constexpr explicit Key(std::string_view name = {}) noexcept : name_(name) {}
  template <std::same_as<std::string> Temporary>
  explicit Key(Temporary&& name) = delete;  // the name is not copied
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key() = default;

  [[nodiscard]] constexpr std::string_view name() const noexcept { return name_; }

 private:
  std::string_view name_;
};

/// A cheap, immutable value that any thread may use. It ends when it or an ancestor is cancelled, or at its deadline.
/// Nothing here parks, except `wait`.
class Context {
 public:
  /// The background: it never ends.
  Context() noexcept = default;

  /// A child that also ends at `deadline`. It allocates nothing, and has no timer until something waits on it.
  [[nodiscard]] Context with_deadline(TimePoint deadline) const noexcept {
    return {node_, std::min(deadline_, deadline)};
  }

  template <class Rep, class Period>
  [[nodiscard]] Context with_timeout(std::chrono::duration<Rep, Period> timeout) const noexcept {
    return with_deadline(detail::after(detail::saturate(timeout)));
  }

  /// A child that can be cancelled. Dropping it neither leaks nor cancels.
  [[nodiscard]] CancelContext with_cancel() const;

  /// A child with the same values, which never ends.
  [[nodiscard]] Context without_cancel() const;

  /// A child in which `key` has `value`.
  template <class T>
  [[nodiscard]] Context with_value(const Key<T>& key, std::type_identity_t<T> value) const {
    return {detail::NodeRef(new detail::ValueNode<T>(node_, &key, std::move(value))), deadline_};
  }
  template <class T>
  Context with_value(const Key<T>&& key, std::type_identity_t<T> value) const = delete;

  /// The nearest value of `key`, or null. It lives as long as this Context does.
  template <class T>
  [[nodiscard]] const T* value(const Key<T>& key) const noexcept {
    const detail::ContextNode* node = detail::find_value(node_.get(), &key);
    return node != nullptr ? &static_cast<const detail::ValueNode<T>*>(node)->value : nullptr;
  }

  [[nodiscard]] bool done() const noexcept;

  /// Success while the context lives. Afterwards `Errc::canceled` or `Errc::deadline_exceeded`, whichever came first.
  [[nodiscard]] Result<> check() const noexcept;

  /// Like `check`, but gives the error that was passed to `cancel`, if there was one.
  [[nodiscard]] Result<> cause() const noexcept;

  [[nodiscard]] std::optional<TimePoint> deadline() const noexcept {
    return deadline_ != detail::never ? std::optional(deadline_) : std::nullopt;
  }

  /// Parks until the context ends.
  void wait() const;

 private:
  friend class CancelContext;
  friend struct detail::ContextAccess;

  Context(detail::NodeRef node, TimePoint deadline) noexcept : node_(std::move(node)), deadline_(deadline) {}

  detail::NodeRef node_;
  TimePoint deadline_ = detail::never;
};

/// A Context, and the right to end it. Copies share that right.
class CancelContext : public Context {
 public:
  /// Ends this context and its descendants. Only the first call counts. Any thread may call it.
  void cancel(const Error& cause = Errc::canceled) const;

 private:
  friend class Context;
  explicit CancelContext(Context context) noexcept : Context(std::move(context)) {}
};

}  // namespace dunlin
