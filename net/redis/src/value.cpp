#include <dunlin/redis/value.hpp>

#include <array>
#include <utility>

#include "error.hpp"

namespace dunlin::redis::detail {

std::unexpected<Error> refusal(const Value& error) {
  // The server quotes the arguments of a command that it does not know, and one may be a password.
  ServerError said{.kind = error.text.substr(0, error.text.find(' ')),
                   .message = error.text.substr(0, error.text.find(", with args beginning"))};
  const bool is_of_cluster = said.kind == "MOVED" || said.kind == "ASK" || said.kind == "CLUSTERDOWN";
  const Error refused(make_error_code(Code::server_error),
                      said.message + (is_of_cluster ? " (Redis Cluster is not supported)" : ""));
  return fail(refused.with_detail(std::move(said)));
}

// It does not quote the value, which may be a secret.
std::unexpected<Error> mismatch(const Value& value, std::string_view wanted) {
  constexpr std::array kinds = {"a nil", "an integer", "a string", "an array", "an error"};
  if (value.kind == Value::Kind::nil) wanted = "anything but a std::optional";
  return failure(Code::mismatch, fmt::format("the reply is {} that cannot be read as {}",
                                             kinds.at(std::to_underlying(value.kind)), wanted));
}

Result<bool> read_bool(const Value& value) {
  if (value.text == "1" || value.text == "OK") return true;
  if (value.text == "0" || value.kind == Value::Kind::nil) return false;
  return mismatch(value, "a bool");
}

Result<> pair_up(Value& array) {
  std::vector<Value>& flat = array.elements;
  if (flat.empty() || flat.front().kind == Value::Kind::array) return {};
  if (flat.size() % 2 != 0) return mismatch(array, "pairs");
  std::vector<Value> pairs(flat.size() / 2, Value{.kind = Value::Kind::array});
  for (std::size_t i = 0; i < flat.size(); ++i) pairs[i / 2].elements.push_back(std::move(flat[i]));
  flat = std::move(pairs);
  return {};
}

}  // namespace dunlin::redis::detail
