#include <dunlin/core/signals.hpp>

#include "sync/channel.hpp"
#include "task/signal_watch.hpp"

namespace dunlin {
namespace {

constexpr std::size_t most_unread = 64;

struct SignalChannel {
  explicit SignalChannel(std::vector<int> which)
      : watch(std::move(which), [this](int signal) { detail::try_send_to(&channel, &signal); }) {}

  detail::Channel channel{detail::element_type_of<int>, most_unread};
  detail::SignalWatch watch;
};

}  // namespace

Receiver<int> signals(std::vector<int> which) {
  const auto owner = std::make_shared<SignalChannel>(std::move(which));
  return detail::ChanAccess::make<Receiver<int>>({owner, &owner->channel});
}

}  // namespace dunlin
