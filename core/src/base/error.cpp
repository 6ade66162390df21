#include <dunlin/core/result.hpp>

#include <array>
#include <optional>
#include <ostream>
#include <vector>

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

struct Error::Extra {
  std::optional<std::string> message;
  std::optional<Error> cause;
  std::vector<std::any> details;  // the latest first
};

Error::Error(std::error_code code, Extra extra)
    : code_(code), extra_(std::make_shared<const Extra>(std::move(extra))) {}

Error::Error(const Error& like, std::string message) : code_(like.code_) {
  Extra extra = like.copy_of_extra();
  extra.message = std::move(message);
  extra_ = std::make_shared<const Extra>(std::move(extra));
}

Error::Extra Error::copy_of_extra() const {
  return extra_ ? *extra_ : Extra();
}

std::string Error::message() const {
  return extra_ && extra_->message ? *extra_->message : code_.message();
}

Error Error::wrap(std::string_view what) const {
  return {*this, fmt::format("{}: {}", what, message())};
}

Error Error::caused_by(Error cause) const {
  Extra extra = copy_of_extra();
  extra.cause = std::move(cause);
  return {code_, std::move(extra)};
}

const Error* Error::cause() const noexcept {
  return extra_ && extra_->cause ? &*extra_->cause : nullptr;
}

std::string Error::explain() const {
  std::string text = message();
  for (const Error* each = cause(); each != nullptr; each = each->cause()) text.append(": ").append(each->message());
  return text;
}

Error Error::with_any(std::any value) const {
  Extra extra = copy_of_extra();
  extra.details.insert(extra.details.begin(), std::move(value));
  return {code_, std::move(extra)};
}

const std::any* Error::find_any(const std::type_info& type) const noexcept {
  for (const Error* each = this; each != nullptr && each->extra_; each = each->cause()) {
    for (const std::any& value : each->extra_->details) {
      if (value.type() == type) return &value;
    }
  }
  return nullptr;
}

std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << error.message();
}

}  // namespace dunlin
