#include "pubsub/envelope.hpp"

#include "message/syntax.hpp"
#include "pubsub/check_event.hpp"

namespace dunlin::http::detail {

std::string Envelope::pack() const {
  return fmt::format("hub1\n{}\n{}\n{}\n{}\n{}\n{}{}", is_binary ? "binary" : "text", mark.to_string(), event.type,
                     event.id, topic.size(), topic, event.data);
}

std::optional<Envelope> Envelope::unpack(std::string_view message) {
  std::array<std::string_view, 6> lines;
  for (std::string_view& line : lines) {
    const std::size_t end = message.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    line = message.substr(0, end);
    message.remove_prefix(end + 1);
  }
  const auto [version, kind, mark_text, type, id, size_text] = lines;
  const std::optional<Mark> parsed = Mark::parse(mark_text);
  const std::optional<std::uint64_t> topic_size = parse_decimal(size_text);
  if (version != "hub1" || !parsed || !topic_size || *topic_size > message.size()) return std::nullopt;

  Envelope envelope{.topic = message.substr(0, *topic_size),
                    .event = {std::string(message.substr(*topic_size)), std::string(type), std::string(id)},
                    .is_binary = kind == "binary",
                    .mark = *parsed};
  if (!envelope.is_binary && !check_event(envelope.event)) return std::nullopt;
  return envelope;
}

}  // namespace dunlin::http::detail
