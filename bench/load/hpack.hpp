// The compression of one connection's fields, by nghttp2.
#pragma once

#include <nghttp2/nghttp2.h>

#include <boost/container/small_vector.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace load_tester {

class Hpack {
 public:
  Hpack() {
    constexpr std::size_t usual_table_size = 4096;
    nghttp2_hd_deflater* deflater = nullptr;
    if (nghttp2_hd_deflate_new(&deflater, usual_table_size) != 0) throw std::bad_alloc();
    deflater_.reset(deflater);
    nghttp2_hd_inflater* inflater = nullptr;
    if (nghttp2_hd_inflate_new(&inflater) != 0) throw std::bad_alloc();
    inflater_.reset(inflater);
  }

  /// The peer's SETTINGS_HEADER_TABLE_SIZE.
  void limit_table(std::size_t size) noexcept {
    nghttp2_hd_deflate_change_table_size(deflater_.get(), size);
    has_new_limit_ = true;
    repeatable_ = nullptr;
  }

  /// The block lasts until the next call. `fields` must never change.
  std::string_view encode(const std::vector<std::pair<std::string, std::string>>& fields) {
    if (&fields == repeatable_) return block_;
    const auto data = [](const std::string& text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    boost::container::small_vector<nghttp2_nv, 8> views;
    std::size_t most_added = 0;
    for (const auto& [name, value] : fields) {
      views.push_back({data(name), data(value), name.size(), value.size(), 0});
      most_added += name.size() + value.size() + entry_overhead;
    }
    const std::size_t table_size = nghttp2_hd_deflate_get_dynamic_table_size(deflater_.get());
    room_.resize(std::max(room_.size(), nghttp2_hd_deflate_bound(deflater_.get(), views.data(), views.size())));
    const ssize_t size = nghttp2_hd_deflate_hd(deflater_.get(), data(room_), room_.size(), views.data(), views.size());
    if (size < 0) throw std::bad_alloc();
    block_ = {room_.data(), static_cast<std::size_t>(size)};

    // A block that has left the table alone would come out the same next time.
    const bool had_room = table_size + most_added <= nghttp2_hd_deflate_get_max_dynamic_table_size(deflater_.get());
    const bool added_nothing = had_room && nghttp2_hd_deflate_get_dynamic_table_size(deflater_.get()) == table_size;
    repeatable_ = !std::exchange(has_new_limit_, false) && added_nothing ? &fields : nullptr;
    return block_;
  }

  /// Calls `on_field(name, value)` for each of a whole block. Returns whether that was valid.
  [[nodiscard]] bool decode(std::string_view block, auto on_field) {
    const auto view = [](const std::uint8_t* bytes, std::size_t size) {
      return std::string_view(reinterpret_cast<const char*>(bytes), size);
    };
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(block.data());
      const ssize_t used = nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags, bytes, block.size(), /*in_final=*/1);
      if (used < 0) return false;
      block.remove_prefix(static_cast<std::size_t>(used));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0)
        on_field(view(field.name, field.namelen), view(field.value, field.valuelen));
    }
    return nghttp2_hd_inflate_end_headers(inflater_.get()) == 0;
  }

 private:
  static constexpr std::size_t entry_overhead = 32;  // RFC 7541, section 4.1

  std::unique_ptr<nghttp2_hd_deflater, decltype(&nghttp2_hd_deflate_del)> deflater_{nullptr, nghttp2_hd_deflate_del};
  std::unique_ptr<nghttp2_hd_inflater, decltype(&nghttp2_hd_inflate_del)> inflater_{nullptr, nghttp2_hd_inflate_del};
  std::string room_;
  std::string_view block_;
  const void* repeatable_ = nullptr;  // the fields of block_
  bool has_new_limit_ = false;
};

}  // namespace load_tester
