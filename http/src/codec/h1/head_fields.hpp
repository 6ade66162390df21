#pragma once

#include "message/head_rules.hpp"

namespace dunlin::http::detail {

/// What the fields of an HTTP/1 request say, gathered as they pass.
struct HeadFields {
  [[gnu::always_inline]] void read(const FieldLine& field) noexcept {
    if (rules.read(field)) return;
    if (field.is("connection")) {
      const std::string_view tokens = field.value();
      const bool is_usual = tokens == "keep-alive";
      close |= !is_usual && has_token(tokens, "close");
      keep_alive |= is_usual || has_token(tokens, "keep-alive");
    } else if (field.is("transfer-encoding")) {
      ++codings;
      coding = field.value();
    }
  }

  HeadRules rules;
  std::string_view coding;  // the last
  int codings = 0;
  bool close = false;
  bool keep_alive = false;
};

}  // namespace dunlin::http::detail
