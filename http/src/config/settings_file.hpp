#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <string>
#include <vector>

namespace dunlin::http::detail {

/// What a flag, a variable or a file has said of one setting.
struct GivenSetting {
  std::string name;   // as it was written
  std::string place;  // for messages
  std::vector<std::string> texts;
};

/// Without a byte-order mark. It blocks. An error names it as `place`.
Result<std::string> read_text_file(const std::string& path, std::string_view place);

/// The file is a JSON object, or has lines such as `name = value`. An object whose name `is_setting` is not taken
/// apart.
Result<std::vector<GivenSetting>> read_settings_file(const std::string& path,
                                                     FunctionRef<bool(std::string_view)> is_setting);

}  // namespace dunlin::http::detail
