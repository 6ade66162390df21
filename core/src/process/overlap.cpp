#include "process/overlap.hpp"

#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace dunlin::detail {
namespace {

constexpr Duration longest_pause_between_gaps = 10s;

/// If the socket is full, it holds news already.
void send_news(const UniqueFd& link) noexcept {
  send(link.get(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

Overlap& Overlap::get() {
  static auto* const only = new Overlap;  // threads may outlive static objects
  return *only;
}

void Overlap::expect_link() noexcept {
  const std::scoped_lock lock(mutex_);
  expects_link_ = true;
  update_is_on();
  owes_news_ = false;
  pause_ = period;
}

void Overlap::add(UniqueFd link) {
  const std::scoped_lock lock(mutex_);
  if (link && owes_news_) send_news(link);
  if (link) links_.push_back(std::move(link));
  expects_link_ = false;
  update_is_on();
}

Result<> Overlap::share_with_workers() {
  void* page = mmap(nullptr, sizeof is_on_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return fail(system_error(errno).wrap("mmap"));
  const std::scoped_lock lock(mutex_);
  is_on_for_workers_ = new (page) std::atomic<bool>(is_on());
  return {};
}

void Overlap::update_is_on() noexcept {
  *is_on_for_workers_ = is_on_ = expects_link_ || !links_.empty();
}

void Overlap::forget() noexcept {
  const std::scoped_lock lock(mutex_);
  links_.clear();
  is_on_ = expects_link_ = false;
}

void Overlap::note_publication() noexcept {
  if (!is_on()) return;
  const std::scoped_lock lock(mutex_);
  tell_all_but(-1);
}

void Overlap::tell_all_but(int source) noexcept {
  owes_news_ = true;
  for (const UniqueFd& link : links_) {
    if (link.get() != source) send_news(link);
  }
}

// News is passed on, since a third program may have started before the first has drained.
bool Overlap::attend() noexcept {
  const std::scoped_lock lock(mutex_);
  for (UniqueFd& link : links_) {
    std::array<char, 4096> bytes{};
    const ssize_t size = recv(link.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size > 0) {
      has_news_ = true;
      tell_all_but(link.get());
    } else if (size == 0 || errno != EAGAIN) {
      link = UniqueFd();
    }
  }
  std::erase_if(links_, [](const UniqueFd& link) { return !link; });
  update_is_on();
  if (!has_news_ || (!links_.empty() && now() < next_gap_)) return false;
  pause_ = std::min(10 * pause_, longest_pause_between_gaps);
  next_gap_ = after(pause_);
  has_news_ = false;
  return true;
}

}  // namespace dunlin::detail
