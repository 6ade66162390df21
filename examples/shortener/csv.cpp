// The export. It reads a page at a time, so a slow client holds neither a connection of the pool nor much memory.
#include <boost/algorithm/string/replace.hpp>

#include "routes.hpp"

namespace shortener {
namespace {

constexpr int page_size = 500;
constexpr Duration page_timeout = 10s;

/// A spreadsheet runs a cell that looks like a formula, even in quotes, unless it begins with an apostrophe.
std::string cell(const std::string& text) {
  const bool is_formula = !text.empty() && std::string_view("=+-@\t\r").contains(text.front());
  return fmt::format("\"{}{}\"", is_formula ? "'" : "", boost::replace_all_copy(text, "\"", "\"\""));
}

std::string lines_of(const std::vector<Link>& links) {
  std::string lines;
  for (const Link& link : links) {
    lines +=
        fmt::format("{},{},{},{},{}\r\n", cell(link.code), cell(link.url), cell(link.title), link.clicks, link.created);
  }
  return lines;
}

}  // namespace

Result<http::Response> export_links(const Context& ctx, const Store& store) {
  // The first page is read while a failure can still have a status.
  std::vector<Link> first = DUNLIN_TRY(store.list(ctx, "", page_size));

  http::Response response =
      http::stream([&store, page = std::move(first)](const Context& until, http::BodyWriter& out) mutable -> Result<> {
        DUNLIN_TRY(out.write(until, "code,url,title,clicks,created\r\n"));
        while (!page.empty()) {
          DUNLIN_TRY(out.write(until, lines_of(page)));
          page = DUNLIN_TRY(store.list(until.with_timeout(page_timeout), page.back().code, page_size));
        }
        return {};
      });
  response.headers.set("Content-Type", "text/csv; charset=utf-8");
  response.headers.set("Content-Disposition", "attachment; filename=links.csv");
  return response;
}

}  // namespace shortener
