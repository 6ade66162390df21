// State of one goroutine, and of one thread.
#pragma once

#include <atomic>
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

struct ThreadValue {
  ThreadValue() = default;
  ThreadValue(const ThreadValue&) = delete;
  ThreadValue& operator=(const ThreadValue&) = delete;
  virtual ~ThreadValue() = default;

  unsigned key = 0;
};

/// A pthread key, made at its first use.
class ThreadSlot {
 public:
  [[nodiscard]] ThreadValue* find() const noexcept;
  ThreadValue* add(std::unique_ptr<ThreadValue> value) const;

 private:
  static constexpr std::uint64_t none = UINT64_MAX;

  mutable std::atomic<std::uint64_t> key_{none};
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

/// A `thread_local` that is declared harmless: any goroutine may use any thread's copy, as it may of a random generator
/// or a cache. So, unlike a `thread_local`, it makes no goroutine keep its thread. It must be static:
///
///     static const PerThread<std::mt19937> generator([] { return std::mt19937(std::random_device()()); });
///
/// Each thread makes its copy at its first use, and destroys it when it ends. Do not keep a reference to the copy
/// across a call that may park, and do not park in `make`.
template <class T>
class PerThread {
 public:
  constexpr PerThread() noexcept : make_([] { return T(); }) {}
  constexpr explicit PerThread(T (*make)()) noexcept : make_(make) {}

  [[nodiscard]] T& get() const {
    detail::ThreadValue* found = slot_.find();
    if (found == nullptr) found = slot_.add(std::make_unique<Holder>(make_));
    return static_cast<Holder*>(found)->value;
  }
  T& operator*() const { return get(); }
  T* operator->() const { return std::addressof(get()); }

 private:
  struct Holder final : detail::ThreadValue {
    explicit Holder(T (*make)()) : value(make()) {}

    T value;
  };

  T (*make_)();
  detail::ThreadSlot slot_;
};

/// While it lives, the goroutine that made it stays on its thread, and no other runs there. It is for per-thread state
/// that dunlin cannot see, such as a library's pthread keys. Each park then costs two hand-overs between threads.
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
