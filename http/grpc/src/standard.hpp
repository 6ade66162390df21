// The messages of the standard services. They are read from standard/ at run time, into a pool of their own: generated
// code would clash with a program's own copy of the same files, and would put a second `grpc` in the global namespace.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>
#include <string>
#include <string_view>

namespace dunlin::grpc::detail {

/// Their requests hold only a name, and anyone may call them.
inline constexpr std::size_t longest_standard_request = 4096;

/// By its whole name.
const google::protobuf::MethodDescriptor& standard_method(std::string_view name);

std::unique_ptr<google::protobuf::Message> make_message(const google::protobuf::Descriptor& type);

/// A message's fields, by name.
class Fields {
 public:
  explicit Fields(google::protobuf::Message& message) noexcept : message_(message), access_(*message.GetReflection()) {}

  [[nodiscard]] bool has(const char* name) const { return access_.HasField(message_, find(name)); }
  [[nodiscard]] std::string text(const char* name) const { return access_.GetString(message_, find(name)); }
  [[nodiscard]] int number(const char* name) const { return access_.GetInt32(message_, find(name)); }

  // Each of these appends if the field is repeated.
  void put(const char* name, std::string text) const;
  void put(const char* name, int number) const;
  [[nodiscard]] Fields child(const char* name) const;

  [[nodiscard]] google::protobuf::Message& message() const noexcept { return message_; }

 private:
  [[nodiscard]] const google::protobuf::FieldDescriptor* find(const char* name) const {
    return message_.GetDescriptor()->FindFieldByName(name);
  }

  google::protobuf::Message& message_;
  const google::protobuf::Reflection& access_;
};

}  // namespace dunlin::grpc::detail
