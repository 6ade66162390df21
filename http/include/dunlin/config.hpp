/// @file
/// Filling a struct from flags, the environment and a file. It is in `dunlin::http`'s library, since it reads JSON.
#pragma once

#include <dunlin/detail/json_decode.hpp>
#include <dunlin/http/fields.hpp>

#include <map>

namespace dunlin {

/// Options for `load_config` and `parse_config`.
struct ConfigOptions {
  /// The program's name, which also begins its environment variables: `orders` reads `ORDERS_LISTEN`. For
  /// `load_config`, the default is the name of the program's file.
  std::string name = {};
  /// A line for the top of `--help`.
  std::string description = {};
  /// If set, these variables are read in place of the process's own. This is for tests.
  std::optional<std::map<std::string, std::string>> environment = {};
};

namespace http::detail {

struct Setting {
  std::string name;  // with a dot after each struct that it is in
  MemberReader reader;
  void* object;
  std::string initial;  // as JSON
  bool is_secret;
};

template <class T>
void add_settings(std::vector<Setting>& all, const std::string& prefix, T& object) {
  boost::mp11::mp_for_each<MembersOf<T>>([&]<class Member>(Member /*member*/) {
    using Type = TypeOfMember<Member>;
    const MemberReader reader = reader_of_member<T, Member>();
    const std::string name = prefix + std::string(reader.info.name());
    if constexpr (JsonStruct<Type> && !ReadsItself<Type>) {
      add_settings(all, name + '.', object.*Member::pointer);
    } else {
      all.push_back({name, reader, &object, encode_json_text(object.*Member::pointer),
                     OneOf<Present<Type>, Secret, std::vector<Secret>>});
    }
  });
}

Result<> read_settings(std::span<const Setting> settings, std::span<const std::string> arguments,
                       const ConfigOptions& options);
void load_settings(std::span<const Setting> settings, std::span<char* const> argv, ConfigOptions options);

}  // namespace http::detail

/// Returns a described struct, filled from the command line, the environment and a file. Call it first in `main`.
///
/// ```cpp
/// struct Config {
///   std::string listen = "127.0.0.1:8080";
///   Secret database;
/// };
/// DUNLIN_STRUCT(Config, (listen, about("Where to serve")), (database, required))
///
/// const auto config = load_config<Config>(argc, argv, {.name = "orders"});
/// ```
///
/// The member `max_items` is set by the flag `--max-items`, or else the variable `ORDERS_MAX_ITEMS`, or else the file
/// that `--config` names. If none of those has it, the member keeps its own value, unless it has the rule `required`.
///
/// With `--help`, it prints the settings and ends the program. If a setting is bad, it prints why, and ends the program
/// with status 2. No message shows a value that was given.
template <class T>
[[nodiscard]] T load_config(int argc, char** argv, const ConfigOptions& options = {}) {
  T config{};
  std::vector<http::detail::Setting> settings;
  http::detail::add_settings(settings, "", config);
  http::detail::load_settings(settings, {argv, static_cast<std::size_t>(argc)}, options);
  return config;
}

/// Does what `load_config` does with the `arguments` that follow the program's name, but never prints or exits.
///
/// Fails with `std::errc::invalid_argument`, and a line for each bad setting. For `--help`, it fails with
/// `Errc::canceled`, and the message is the help.
template <class T>
[[nodiscard]] Result<T> parse_config(const std::vector<std::string>& arguments, const ConfigOptions& options = {}) {
  T config{};
  std::vector<http::detail::Setting> settings;
  http::detail::add_settings(settings, "", config);
  DUNLIN_TRY(http::detail::read_settings(settings, arguments, options));
  return config;
}

}  // namespace dunlin
