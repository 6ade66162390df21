#include "flags.hpp"

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace shortener {
namespace {

constexpr std::size_t shortest_token = 16;

void add_milliseconds(CLI::App& app, const std::string& name, Duration& duration, const std::string& help,
                      int least = 1) {
  const auto store = [&duration](int count) { duration = std::chrono::milliseconds(count); };
  app.add_option_function<int>(name, store, help)->check(CLI::Range(least, 86'400'000))->default_val(duration / 1ms);
}

/// One that was read from a file tends to end with a newline.
std::string clean_token(const std::string& given) {
  std::string token = boost::trim_copy(given);
  if (token.size() < shortest_token)
    throw CLI::ValidationError("--token", fmt::format("must be at least {} bytes", shortest_token));
  return token;
}

}  // namespace

std::expected<Flags, int> parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app("A link shortener on PostgreSQL.");
  app.option_defaults()->always_capture_default()->take_last();
  app.add_option("--listen", flags.listen, "For redirects and the API");
  app.add_option("--admin", flags.admin, "For /metrics, /readyz and /debug/");
  app.add_option("--database", flags.database, "As psql takes it")->envname("DATABASE_URL")->required();
  app.add_option("--token", flags.token, "For the API")->envname("SHORTENER_TOKEN")->required();
  app.add_option("--connections", flags.connections, "The most to the database")->check(CLI::Range(1, 1000));
  add_milliseconds(app, "--timeout-ms", flags.timeout, "For a request, and for the database at the start");
  add_milliseconds(app, "--drain-delay-ms", flags.drain_delay, "From a signal to the drain, while /readyz fails", 0);
  add_milliseconds(app, "--batch-ms", flags.batches.period, "How often clicks are stored");
  add_milliseconds(app, "--final-timeout-ms", flags.batches.final_timeout, "For storing the last clicks");
  try {
    app.parse(argc, argv);
    flags.token = clean_token(flags.token);
  } catch (const CLI::ParseError& error) {
    return std::unexpected(app.exit(error));
  }
  return flags;
}

}  // namespace shortener
