#include <dunlin/core/result.hpp>

#include <array>
#include <ostream>

namespace dunlin {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "dunlin"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<Errc>(code)) {
      case Errc::canceled: return "context canceled";
      case Errc::deadline_exceeded: return "deadline exceeded";
      case Errc::eof: return "end of stream";
      case Errc::closed: return "closed";
      case Errc::full: return "full";
      case Errc::empty: return "empty";
      case Errc::too_large: return "too large";
      case Errc::panicked: return "panicked";
    }
    return "unknown error";
  }
};

}  // namespace

std::error_code make_error_code(Errc code) noexcept {
  // Never destroyed: errors are compared and printed in the destructors of static objects too.
  alignas(Category) static std::array<std::byte, sizeof(Category)> storage;
  static const Category* const category = ::new (storage.data()) Category;
  return {static_cast<int>(code), *category};
}

Error::Error(const Error& cause, std::string message)
    : code_(cause.code_), message_(std::make_shared<const std::string>(std::move(message))) {}

std::string Error::message() const {
  return message_ ? *message_ : code_.message();
}

Error Error::wrap(std::string_view what) const {
  return {code_, fmt::format("{}: {}", what, message())};
}

std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << error.message();
}

}  // namespace dunlin
