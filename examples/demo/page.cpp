#include <dunlin/http/json.hpp>

#include <embedded/front_page.hpp>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

auto page_part(std::string_view type, std::string_view body) {
  return [type, body](http::Request&) {
    return http::Response{.headers = {{"Content-Type", fmt::format("{}; charset=utf-8", type)},
                                      {"Content-Security-Policy", "default-src 'self'; img-src data:"}},
                          .body = std::string(body)};
  };
}

}  // namespace

void add_front_page(http::Router& app, const Flags& flags) {
  app.get("/", page_part("text/html", front_page::index_html));
  app.get("/page.css", page_part("text/css", front_page::page_css));
  app.get("/page.js", page_part("text/javascript", front_page::page_js));
  app.get("/page.json", [lab = flags.lab, files = !flags.static_root.empty()](http::Request&) {
    return http::json({{"lab", lab}, {"static", files}});
  });
}

}  // namespace demo
