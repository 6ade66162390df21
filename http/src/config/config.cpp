// Messages name a setting and its place, and never quote a value: any may be a secret that was put in the wrong place.
#include <dunlin/config.hpp>
#include <dunlin/http/json.hpp>

#include <fmt/ranges.h>

#include <cstdio>
#include <cstdlib>

#include "config/settings_file.hpp"
#include "core/internal/log.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// `db.maxSize` and `DB_MAX_SIZE` both give `db-max-size`.
std::string in_kebab_case(std::string_view name) {
  std::string kebab;
  for (char before = '-'; const char each : name) {
    if (each != to_lower(each) && before >= 'a' && before <= 'z') kebab += '-';
    kebab += is_alphanumeric(each) ? to_lower(each) : '-';
    before = each;
  }
  return kebab;
}

std::string as_variable(std::string_view name) {
  std::string variable = in_kebab_case(name);
  for (char& each : variable) each = each == '-' ? '_' : is_digit(each) ? each : static_cast<char>(each - 'a' + 'A');
  return variable;
}

/// What is not known may be a value in the wrong place, so this gives only as much as reads as words.
std::string start_of_name(std::string_view name) {
  const std::string_view words(name.begin(), std::ranges::find_if(name, [](char each) {
                                 return is_digit(each) ||
                                        (!is_alphanumeric(each) && !std::string_view("_-.").contains(each));
                               }));
  return fmt::format("{}{}", words, words == name ? "" : "...");
}

bool is_switch(const Setting& setting) noexcept {
  return setting.reader.text_form.kind == TextForm::Kind::boolean && !setting.reader.text_form.is_list;
}

bool must_be_set(const Setting& setting) {
  const FieldRules* rules = setting.reader.info.rules();
  return rules != nullptr && rules->presence == FieldRules::Presence::required;
}

class SettingsReader {
 public:
  SettingsReader(std::span<const Setting> settings, const ConfigOptions& options)
      : settings_(settings), options_(options) {}

  Result<> read(std::span<const std::string> arguments) {
    if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") != 0)
      return dunlin::fail(Errc::canceled, help());
    if (has_file_flag()) file_ = variable(prefixed("config"));
    const Layer flags = read_flags(arguments);
    const Layer variables = read_variables();
    const Layer lines = read_file();
    for (const Setting& setting : settings_) {
      const std::array layers = {&flags, &variables, &lines};
      const auto* found = std::ranges::find_if(layers, [&](const Layer* each) { return each->contains(&setting); });
      if (found != layers.end()) {
        assign(setting, (*found)->at(&setting));
      } else if (must_be_set(setting)) {
        complain("{} is missing: set --{} or {}", setting.name, in_kebab_case(setting.name), variable_of(setting));
      }
    }
    if (complaints_.empty()) return {};
    return dunlin::fail(std::errc::invalid_argument, fmt::to_string(fmt::join(complaints_, "\n")));
  }

 private:
  using Layer = std::map<const Setting*, GivenSetting>;

  template <class... Args>
  void complain(fmt::format_string<Args...> format, Args&&... args) {
    complaints_.push_back(printable(fmt::format(format, std::forward<Args>(args)...)));
  }

  [[nodiscard]] std::string prefixed(std::string_view name) const {
    return as_variable(options_.name.empty() ? std::string(name) : fmt::format("{}_{}", options_.name, name));
  }

  [[nodiscard]] std::string variable_of(const Setting& setting) const {
    const FieldRules* rules = setting.reader.info.rules();
    return rules != nullptr && !rules->variable.empty() ? rules->variable : prefixed(setting.name);
  }

  /// Compose and systemd make an empty variable of one that is not set.
  [[nodiscard]] std::string variable(const std::string& name) const {
    if (options_.environment) return options_.environment->contains(name) ? options_.environment->at(name) : "";
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): only setenv races with it
    return value != nullptr ? value : "";
  }

  [[nodiscard]] const Setting* find(std::string_view name) const {
    const auto found = std::ranges::find_if(settings_, [&](const Setting& each) {
      return in_kebab_case(each.name) == in_kebab_case(name) || variable_of(each) == name;
    });
    return found != settings_.end() ? &*found : nullptr;
  }

  [[nodiscard]] bool has_file_flag() const { return find("config") == nullptr; }

  /// A repeat adds to a list, and replaces anything else.
  static void add(Layer& layer, const Setting& setting, const GivenSetting& given) {
    const auto [kept, is_first] = layer.try_emplace(&setting, given);
    if (is_first) return;
    if (setting.reader.text_form.is_list)
      std::ranges::copy(given.texts, std::back_inserter(kept->second.texts));
    else
      kept->second = given;
  }

  Layer read_flags(std::span<const std::string> arguments) {
    Layer layer;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      std::string_view value = arguments[index];
      if (!value.starts_with("--")) {
        complain("argument {} is not a flag such as --name=value", index + 1);
        continue;
      }
      const bool has_equals = value.contains('=');
      const std::string name(take_until(value, '=').substr(2));
      const Setting* setting = find(name);
      const Setting* negated = name.starts_with("no-") && !has_equals ? find(name.substr(3)) : nullptr;
      const bool takes_next = !has_equals && index + 1 < arguments.size() && !arguments[index + 1].starts_with("--");
      if (takes_next) value = arguments[++index];
      if (setting == nullptr && negated != nullptr && is_switch(*negated) && !takes_next) {
        add(layer, *negated, {name, "--" + name, {"false"}});
      } else if (setting == nullptr && name != "config") {
        complain("there is no flag --{}", start_of_name(name));
      } else if (!has_equals && !takes_next && (setting == nullptr || !is_switch(*setting))) {
        complain("--{} needs a value", name);
      } else if (setting == nullptr) {
        file_ = value;
      } else {
        add(layer, *setting, {name, "--" + name, {std::string(has_equals || takes_next ? value : "true")}});
      }
    }
    return layer;
  }

  /// Docker and Kubernetes hand over secrets as files, which tend to end with a line break.
  Layer read_variables() {
    Layer layer;
    for (const Setting& setting : settings_) {
      const std::string name = variable_of(setting);
      const std::string path = setting.is_secret && find(name + "_FILE") == nullptr ? variable(name + "_FILE") : "";
      if (const std::string value = variable(name); !value.empty()) {
        add(layer, setting, {name, name, {value}});
      } else if (path.empty()) {
        continue;
      } else if (const Result<std::string> text = read_text_file(path, name + "_FILE")) {
        add(layer, setting, {name, name + "_FILE", {text->substr(0, text->find_last_not_of("\r\n") + 1)}});
      } else {
        complain("{}", text.error());
      }
    }
    return layer;
  }

  Layer read_file() {
    if (file_.empty()) return {};
    const auto lines = read_settings_file(file_, [this](std::string_view name) { return find(name) != nullptr; });
    if (!lines) complain("{}", lines.error());
    Layer layer;
    for (const GivenSetting& given : lines ? std::span(*lines) : std::span<const GivenSetting>()) {
      const Setting* setting = find(given.name);
      if (setting == nullptr) {
        complain("{}: there is no setting {}", given.place, start_of_name(given.name));
      } else {
        add(layer, *setting, {given.name, fmt::format("{} in {}", given.name, given.place), given.texts});
      }
    }
    return layer;
  }

  /// The items of a list are separated by commas, or are written as a JSON array.
  static std::vector<std::string> items_of(const GivenSetting& given) {
    std::vector<std::string> items;
    for (std::string_view text : given.texts) {
      if (const auto array = http::parse_json<boost::json::array>(text)) {
        for (const boost::json::value& item : *array)
          items.push_back(item.is_string() ? std::string(item.get_string()) : encode_json_text(item));
      } else if (text.starts_with('{')) {
        items.emplace_back(text);
      } else {
        while (!text.empty()) items.emplace_back(trim(take_until(text, ',')));
      }
    }
    return items;
  }

  void assign(const Setting& setting, const GivenSetting& given) {
    const TextForm form = setting.reader.text_form;
    const std::vector<std::string> owned = form.is_list ? items_of(given) : given.texts;
    if (must_be_set(setting) && (owned.empty() || owned.front().empty())) return complain("{} is empty", given.place);
    const std::vector<std::string_view> texts(owned.begin(), owned.end());
    const JsonPath path{nullptr, {}, setting.reader.info.rules()};
    const Result<> read = decode_texts(texts, form, &path, nullptr, [&](JsonReader& json) {
      json.is_strict = true;
      return setting.reader.decode(json, setting.object, &path, true);
    });
    if (const JsonFault* fault = read ? nullptr : read.error().find_detail<JsonFault>())
      complain("{}{}{} {}", given.place, fault->field.empty() ? "" : " at ", fault->field, fault->complaint);
  }

  [[nodiscard]] std::string help_for(const Setting& setting) const {
    const FieldRules none;
    const FieldRules& rules = setting.reader.info.get_rules != nullptr ? *setting.reader.info.rules() : none;
    const std::string_view initial = setting.initial;
    std::vector<std::string> notes = {variable_of(setting)};
    if (must_be_set(setting)) {
      notes.emplace_back("required");
    } else if (!setting.is_secret && initial != "null" && initial != "\"\"" && initial != "[]") {
      notes.push_back("default " + http::parse_json<std::string>(initial).value_or(setting.initial));
    }
    if (rules.least) notes.push_back("at least " + rules.least->text);
    if (rules.most) notes.push_back("at most " + rules.most->text);
    if (!rules.choices.empty()) notes.push_back(fmt::to_string(fmt::join(rules.choices, " or ")));
    return fmt::format("  --{}{}\n      {}{}[{}]\n", in_kebab_case(setting.name),
                       is_switch(setting)                 ? ""
                       : setting.reader.text_form.is_list ? " VALUE,..."
                                                          : " VALUE",
                       rules.description, rules.description.empty() ? "" : " ", fmt::join(notes, ", "));
  }

  [[nodiscard]] std::string help() const {
    std::string text = fmt::format("Usage: {} [FLAGS]\n\n", options_.name);
    if (!options_.description.empty()) text += options_.description + "\n\n";
    for (const Setting& setting : settings_) text += help_for(setting);
    if (has_file_flag())
      text += fmt::format("  --config FILE\n      Reads settings from JSON, or from lines of name = value [{}]\n",
                          prefixed("config"));
    return text + "\nA flag overrides its environment variable, and that overrides the file.\n";
  }

  const std::span<const Setting> settings_;
  const ConfigOptions& options_;
  std::string file_;
  std::vector<std::string> complaints_;
};

}  // namespace

Result<> read_settings(std::span<const Setting> settings, std::span<const std::string> arguments,
                       const ConfigOptions& options) {
  return SettingsReader(settings, options).read(arguments);
}

void load_settings(std::span<const Setting> settings, std::span<char* const> argv, ConfigOptions options) {
  const std::vector<std::string> words(argv.begin(), argv.end());
  if (options.name.empty() && !words.empty()) options.name = words.front().substr(words.front().rfind('/') + 1);
  const Result<> read = read_settings(settings, std::span(words).subspan(words.empty() ? 0 : 1), options);
  if (read) return;
  const bool is_help = read.error() == Errc::canceled;
  const std::string text = is_help ? read.error().message()
                                   : fmt::format("{}\nFor the settings, run {} --help\n", read.error(), options.name);
  std::ignore = std::fputs(text.c_str(), is_help ? stdout : stderr);
  std::exit(is_help ? 0 : 2);  // NOLINT(concurrency-mt-unsafe): the program has not yet started a thread
}

}  // namespace dunlin::http::detail
