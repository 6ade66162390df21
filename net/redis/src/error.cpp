#include "error.hpp"

namespace dunlin::redis {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "redis"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<Code>(code)) {
      case Code::server_error: return "Redis reported an error";
      case Code::mismatch: return "a reply does not fit its type";
      case Code::conflict: return "the watched keys kept changing";
      case Code::unavailable: return "Redis is unavailable";
      case Code::outcome_unknown: return "it is not known whether Redis ran the command";
    }
    return "unknown error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    if (static_cast<Code>(code) == Code::unavailable) return Error(Errc::full).code().default_error_condition();
    return {code, *this};
  }
};

}  // namespace

std::error_code make_error_code(Code code) noexcept {
  static const Category category;
  return {static_cast<int>(code), category};
}

bool outcome_is_unknown(const Error& error) noexcept {
  return error == Code::outcome_unknown || (error.cause() != nullptr && outcome_is_unknown(*error.cause()));
}

}  // namespace dunlin::redis
