#include "codec/h2/flood_guard.hpp"

#include <algorithm>

namespace dunlin::http::detail::h2 {
namespace {

constexpr std::uint64_t least_burst = 1000;
constexpr Duration time_per_credit = 10ms;

/// For its own HEADERS, and for the PRIORITY, WINDOW_UPDATE and RST_STREAM that a browser may send with it.
constexpr std::uint64_t credits_per_request = 5;

/// Some clients ping as they upload, to measure the link.
constexpr std::size_t least_data_for_a_credit = 1024;

/// A client may give back its windows as often as its application reads.
constexpr std::size_t bytes_per_window_update = 128;

}  // namespace

FloodGuard::FloodGuard(std::size_t max_streams) noexcept
    : most_credit_(least_burst + credits_per_request * max_streams), credit_(most_credit_) {}

bool FloodGuard::admit(std::string_view bytes) noexcept {
  for (;;) {
    const std::size_t skipped = std::min(to_skip_, bytes.size());
    to_skip_ -= skipped;
    bytes.remove_prefix(skipped);
    const std::size_t copied = bytes.copy(header_.data() + header_size_, header_.size() - header_size_);
    header_size_ += copied;
    bytes.remove_prefix(copied);
    if (header_size_ < header_.size()) return true;

    const auto byte = [this](std::size_t index) { return static_cast<std::uint8_t>(header_[index]); };
    header_size_ = 0;
    to_skip_ = std::size_t{byte(0)} << 16 | std::size_t{byte(1)} << 8 | byte(2);
    if (!admit_frame(byte(3), byte(4), to_skip_)) return false;
  }
}

bool FloodGuard::admit_frame(std::uint8_t type, std::uint8_t flags, std::size_t length) noexcept {
  const std::size_t most_padding = (flags & NGHTTP2_FLAG_PADDED) != 0 ? 256 : 0;
  if (type == NGHTTP2_DATA && length > most_padding) {
    if (length >= least_data_for_a_credit) earn(1);
    return true;
  }
  if (type == NGHTTP2_WINDOW_UPDATE && free_window_updates_ != 0) {
    --free_window_updates_;
    return true;
  }
  if (credit_ == 0) {
    const auto periods = (now() - refilled_) / time_per_credit;
    refilled_ += periods * time_per_credit;
    earn(static_cast<std::uint64_t>(periods));
  }
  if (credit_ == 0) return false;
  --credit_;
  return true;
}

void FloodGuard::note_response() noexcept {
  earn(credits_per_request);
}

void FloodGuard::note_data_sent(std::size_t size) noexcept {
  earn(1);
  free_window_updates_ += 2 * (1 + size / bytes_per_window_update);  // one for the stream, one for the connection
}

void FloodGuard::earn(std::uint64_t credits) noexcept {
  credit_ = std::min(credit_ + credits, most_credit_);
}

}  // namespace dunlin::http::detail::h2
