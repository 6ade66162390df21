// What takes the place of thread-local state, for code that may change threads.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>

namespace dunlin {

namespace detail {

struct Goroutine;

struct LocalValue {
  LocalValue() = default;
  LocalValue(const LocalValue&) = delete;
  LocalValue& operator=(const LocalValue&) = delete;
  virtual ~LocalValue() = default;

  std::uint64_t key = 0;
  LocalValue* next = nullptr;
};

std::uint64_t new_local_key() noexcept;
LocalValue* find_local(std::uint64_t key) noexcept;
LocalValue* add_local(std::uint64_t key, std::unique_ptr<LocalValue> value) noexcept;

/// Of the calling goroutine, the newest first.
void destroy_locals() noexcept;
[[nodiscard]] bool has_locals() noexcept;

/// While it lives, the caller has a fresh set of Locals, as if it were a new goroutine.
class FreshLocals {
 public:
  FreshLocals() noexcept;
  FreshLocals(const FreshLocals&) = delete;
  FreshLocals& operator=(const FreshLocals&) = delete;
  ~FreshLocals();

 private:
  LocalValue* outer_;
};

}  // namespace detail

/// A variable of which each goroutine, and each plain thread, has its own: `inline Local<std::string> scratch;`
/// It is value-initialized at its first use, and destroyed when the goroutine ends. A reference to it is good across a
/// park. A new goroutine inherits nothing; to pass a value down, use a Context.
///
/// Each HTTP request, pool job and `blocking` call counts as a goroutine of its own, so none sees another's value.
template <std::default_initializable T>
class Local {
 public:
  Local() noexcept = default;
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  ~Local() = default;

  [[nodiscard]] T& get() const {
    detail::LocalValue* found = detail::find_local(key_);
    if (found == nullptr) found = detail::add_local(key_, std::make_unique<Holder>());
    return static_cast<Holder*>(found)->value;
  }
  T& operator*() const { return get(); }
  T* operator->() const { return std::addressof(get()); }

 private:
  struct Holder final : detail::LocalValue {
    T value{};
  };

  const std::uint64_t key_ = detail::new_local_key();  // not its address, which another Local may come to have
};

/// While it lives, the goroutine that made it stays on its thread, and no other runs there. It is for libraries that
/// keep state in thread-locals. Each park then costs two hand-overs between threads.
class [[nodiscard]] ThreadPin {
 public:
  ThreadPin() noexcept;
  ThreadPin(const ThreadPin&) = delete;
  ThreadPin& operator=(const ThreadPin&) = delete;
  ~ThreadPin();

 private:
  detail::Goroutine* goroutine_;
};

}  // namespace dunlin
