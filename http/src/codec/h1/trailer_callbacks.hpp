#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <llhttp.h>

#include <cstddef>

namespace dunlin::http::detail {

/// `settings`, and what appends a line for each field to the trailers of the Parser that is llhttp's `data`. A parser
/// turns to these after the head, which it takes apart without callbacks.
template <class Parser>
constexpr llhttp_settings_t keeping_trailers(llhttp_settings_t settings) noexcept {
  settings.on_header_field = settings.on_header_value = [](llhttp_t* parser, const char* text, std::size_t size) {
    return static_cast<Parser*>(parser->data)->add_to_trailers({text, size});
  };
  settings.on_header_field_complete = [](llhttp_t* parser) {
    return static_cast<Parser*>(parser->data)->add_to_trailers(":");
  };
  settings.on_header_value_complete = [](llhttp_t* parser) {
    return static_cast<Parser*>(parser->data)->add_to_trailers("\r\n");
  };
  return settings;
}

}  // namespace dunlin::http::detail
