#include "standard.hpp"

#include <fmt/format.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <embedded/standard_files.hpp>
#include <stdexcept>

namespace dunlin::grpc::detail {
namespace {

namespace protobuf = google::protobuf;

struct StandardTypes {
  StandardTypes() {
    add("grpc/health/v1/health.proto", std::string(standard_files::health_proto));
    for (const std::string_view version : {"v1", "v1alpha"}) {
      add(fmt::format("grpc/reflection/{}/reflection.proto", version),
          fmt::format("{}package grpc.reflection.{};", standard_files::reflection_proto, version));
    }
  }

  void add(const std::string& name, const std::string& text) {
    protobuf::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
    protobuf::io::Tokenizer tokens(&input, nullptr);
    protobuf::FileDescriptorProto file;
    file.set_name(name);
    if (!protobuf::compiler::Parser().Parse(&tokens, &file) || pool.BuildFile(file) == nullptr) {
      throw std::logic_error(fmt::format("{} is not valid", name));
    }
  }

  protobuf::DescriptorPool pool;
  protobuf::DynamicMessageFactory factory;
};

StandardTypes& standard_types() {
  static auto* const types = new StandardTypes;  // threads may outlive static objects
  return *types;
}

}  // namespace

const protobuf::MethodDescriptor& standard_method(std::string_view name) {
  return *standard_types().pool.FindMethodByName(std::string(name));
}

std::unique_ptr<protobuf::Message> make_message(const protobuf::Descriptor& type) {
  return std::unique_ptr<protobuf::Message>(standard_types().factory.GetPrototype(&type)->New());
}

void Fields::put(const char* name, std::string text) const {
  const protobuf::FieldDescriptor* field = find(name);
  if (field->is_repeated()) return access_.AddString(&message_, field, std::move(text));
  access_.SetString(&message_, field, std::move(text));
}

void Fields::put(const char* name, int number) const {
  const protobuf::FieldDescriptor* field = find(name);
  if (field->enum_type() != nullptr) return access_.SetEnumValue(&message_, field, number);
  field->is_repeated() ? access_.AddInt32(&message_, field, number) : access_.SetInt32(&message_, field, number);
}

Fields Fields::child(const char* name) const {
  const protobuf::FieldDescriptor* field = find(name);
  return Fields(field->is_repeated() ? *access_.AddMessage(&message_, field)
                                     : *access_.MutableMessage(&message_, field));
}

}  // namespace dunlin::grpc::detail
