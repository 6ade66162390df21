// A posting as it travels between processes. Two versions of a program may share a bus, so the format has a version.
//
//   hub1 LF  text or binary LF  mark LF  type LF  id LF  size of the topic LF  topic  data
#pragma once

#include <dunlin/http/event_stream.hpp>

#include "pubsub/mark.hpp"

namespace dunlin::http::detail {

struct Envelope {
  [[nodiscard]] std::string pack() const;
  /// Nothing for a message that no hub sent. The topic is a view of `message`.
  [[nodiscard]] static std::optional<Envelope> unpack(std::string_view message);

  std::string_view topic;
  http::Event event;
  bool is_binary;
  Mark mark;
};

}  // namespace dunlin::http::detail
