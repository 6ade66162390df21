/// @file
/// Variables that belong to one goroutine or to one thread.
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

/// Destroys the calling goroutine's Locals, the newest first.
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

/// A variable of which each goroutine has its own copy, like `thread_local` for goroutines:
/// `inline Local<std::string> scratch;`
///
/// A goroutine's copy is value-initialized at its first use, and destroyed when the goroutine ends. A reference to the
/// copy stays valid across a wait. A new goroutine inherits nothing, so use a Context to pass a value down.
///
/// Each plain thread also has its own copy. So does each HTTP request, pool job and `blocking` call.
template <std::default_initializable T>
class Local {
 public:
  Local() noexcept = default;
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  ~Local() = default;

  /// Returns the calling goroutine's copy, and creates it on the first use.
  [[nodiscard]] T& get() const {
    detail::LocalValue* found = detail::find_local(key_);
    if (found == nullptr) found = detail::add_local(key_, std::make_unique<Holder>());
    return static_cast<Holder*>(found)->value;
  }

  /// Returns `get()`.
  T& operator*() const { return get(); }

  /// Accesses a member of `get()`.
  T* operator->() const { return std::addressof(get()); }

 private:
  struct Holder final : detail::LocalValue {
    T value{};
  };

  const std::uint64_t key_ = detail::new_local_key();  // not its address, which another Local may come to have
};

/// A variable of which each thread has its own copy, where any goroutine may use any thread's copy. It suits a random
/// generator or a cache.
///
/// ```cpp
/// static const PerThread<std::mt19937> generator([] { return std::mt19937(std::random_device()()); });
/// ```
///
/// A goroutine that uses a `thread_local` keeps its thread while it waits. A goroutine that uses a PerThread does not,
/// so do not keep a reference to the copy across a call that may wait.
///
/// A PerThread must be static. Each thread makes its copy at its first use, and destroys the copy when the thread ends.
template <class T>
class PerThread {
 public:
  /// Makes a variable whose copies are value-initialized.
  constexpr PerThread() noexcept : make_([] { return T(); }) {}

  /// Makes a variable whose copies come from `make`, which must not wait.
  constexpr explicit PerThread(T (*make)()) noexcept : make_(make) {}

  /// Returns the calling thread's copy, and creates it on the first use. Panics if the process has no pthread key left.
  [[nodiscard]] T& get() const {
    detail::ThreadValue* found = slot_.find();
    if (found == nullptr) found = slot_.add(std::make_unique<Holder>(make_));
    return static_cast<Holder*>(found)->value;
  }

  /// Returns `get()`.
  T& operator*() const { return get(); }

  /// Accesses a member of `get()`.
  T* operator->() const { return std::addressof(get()); }

 private:
  struct Holder final : detail::ThreadValue {
    explicit Holder(T (*make)()) : value(make()) {}

    T value;
  };

  T (*make_)();
  detail::ThreadSlot slot_;
};

/// Keeps the calling goroutine on its thread, and other goroutines off that thread, for as long as the ThreadPin
/// exists.
///
/// Use it for per-thread state that dunlin cannot see, such as a library's pthread keys. Each wait of a pinned
/// goroutine costs two hand-overs between threads.
class [[nodiscard]] ThreadPin {
 public:
  /// Pins the calling goroutine to its current thread.
  ThreadPin() noexcept;
  ThreadPin(const ThreadPin&) = delete;
  ThreadPin& operator=(const ThreadPin&) = delete;
  ~ThreadPin();

 private:
  detail::Goroutine* goroutine_;
};

}  // namespace dunlin
