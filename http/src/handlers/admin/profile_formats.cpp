#include "handlers/admin/profile_formats.hpp"

#include <dunlin/core/utf8.hpp>

#include <boost/json/object.hpp>
#include <cerrno>
#include <variant>

#include "codec/protobuf/proto_writer.hpp"

namespace dunlin::http::detail {
namespace {

/// The route and the reason follow it.
struct PackedEntry {
  Backtrace stack;
  ProfileValue value;
  std::size_t route_size;
  std::size_t reason_size;
};

/// The numbers are those of the fields in pprof's profile.proto.
class PprofWriter {
 public:
  PprofWriter() {
    string_of("");
    // It says that the names are all here, so that pprof does not look for the program.
    out_.message(3, ProtoWriter()
                        .varint(1, 1)
                        .varint(3, UINT64_MAX)
                        .varint(5, string_of(program_invocation_short_name))
                        .varint(7, true)
                        .varint(8, true)
                        .varint(9, true)
                        .varint(10, true));
  }

  ProtoWriter value_type(std::string_view type, std::string_view unit) {
    return ProtoWriter().varint(1, string_of(type)).varint(2, string_of(unit));
  }
  ProtoWriter& out() noexcept { return out_; }

  void add(const ProfileKey& key, const ProfileValue& value, bool has_time) {
    ProtoWriter sample;
    if (!key.reason.empty()) sample.varint(1, location_of(key.reason)).message(3, label("reason", key.reason));
    for (const std::uintptr_t address : key.stack.addresses()) sample.varint(1, location_of(address));
    if (!key.route.empty()) sample.message(3, label("route", key.route));
    sample.varint(2, value.samples);
    if (has_time) sample.varint(2, value.time.count());
    out_.message(2, sample);
  }

 private:
  ProtoWriter label(std::string_view key, std::string_view value) {
    return ProtoWriter().varint(1, string_of(key)).varint(2, string_of(value));
  }

  std::size_t string_of(std::string_view text) {
    const auto [place, is_new] = strings_.try_emplace(std::string(text), strings_.size());
    if (is_new) out_.bytes(6, scrub_utf8(place->first));
    return place->second;
  }

  std::size_t function_of(const StackFrame& frame) {
    const auto [place, is_new] = functions_.try_emplace({frame.function, frame.file}, functions_.size() + 1);
    const std::size_t name = string_of(frame.function);
    if (is_new)
      out_.message(
          5, ProtoWriter().varint(1, place->second).varint(2, name).varint(3, name).varint(4, string_of(frame.file)));
    return place->second;
  }

  /// A reason becomes an innermost frame of its own.
  std::size_t location_of(const std::variant<std::uintptr_t, std::string>& where) {
    const auto [place, is_new] = locations_.try_emplace(where, locations_.size() + 1);
    if (!is_new) return place->second;
    const auto* address = std::get_if<std::uintptr_t>(&where);
    ProtoWriter location =
        ProtoWriter().varint(1, place->second).varint(2, 1).varint(3, address != nullptr ? *address : 0);
    std::vector<StackFrame> frames;
    if (address != nullptr) {
      frames = frames_at(*address);
    } else {
      frames.push_back({"[" + std::get<std::string>(where) + "]"});
    }
    for (const StackFrame& frame : frames)
      location.message(4, ProtoWriter().varint(1, function_of(frame)).varint(2, frame.line));
    out_.message(4, location);
    return place->second;
  }

  ProtoWriter out_;
  std::map<std::string, std::size_t> strings_;
  std::map<std::pair<std::string, std::string>, std::size_t> functions_;
  std::map<std::variant<std::uintptr_t, std::string>, std::size_t> locations_;
};

}  // namespace

std::string pack_profile(const Profile& profile) {
  std::string packed;
  for (const auto& [key, value] : profile) {
    const PackedEntry entry{key.stack, value, key.route.size(), key.reason.size()};
    packed.append(reinterpret_cast<const char*>(&entry), sizeof entry).append(key.route).append(key.reason);
  }
  return packed;
}

void add_packed_profile(std::string_view packed, Profile& sum) {
  const auto take = [&packed](std::size_t size) { return std::exchange(packed, packed.substr(size)).substr(0, size); };
  while (!packed.empty()) {
    PackedEntry entry{};
    take(sizeof entry).copy(reinterpret_cast<char*>(&entry), sizeof entry);
    ProfileValue& value = sum[{std::string(take(entry.route_size)), std::string(take(entry.reason_size)), entry.stack}];
    value.samples += entry.value.samples;
    value.time += entry.value.time;
  }
}

std::string to_pprof(const Profile& profile, ProfileKind kind, Duration length) {
  PprofWriter writer;
  const bool has_time = kind != ProfileKind::goroutine;
  const ProtoWriter count = writer.value_type(has_time ? "samples" : "goroutine", "count");
  const ProtoWriter time = writer.value_type(kind == ProfileKind::cpu ? "cpu" : "delay", "nanoseconds");
  writer.out()
      .message(1, count)
      .message(11, has_time ? time : count)
      .varint(12, has_time ? cpu_sample_period.count() : 1);
  if (has_time) writer.out().message(1, time).varint(10, length.count());
  writer.out().varint(9, Duration(std::chrono::system_clock::now().time_since_epoch() - length).count());
  for (const auto& [key, value] : profile) writer.add(key, value, has_time);
  return std::move(writer.out().text);
}

boost::json::array frames_as_json(const Backtrace& stack) {
  constexpr std::size_t longest_function = 200;
  boost::json::array frames;
  for (const StackFrame* frame : stack.telling_frames()) {
    frames.push_back({{"function", frame->function.substr(0, longest_function)},
                      {"place", frame->file.empty() ? "" : fmt::format("{}:{}", frame->file, frame->line)},
                      {"is_own", !frame->file.empty() && !frame->is_library_code()}});
  }
  return frames;
}

boost::json::array to_flame_stacks(const Profile& profile) {
  boost::json::array stacks;
  for (const auto& [key, value] : profile) {
    stacks.push_back({{"route", key.route},
                      {"reason", key.reason},
                      {"seconds", std::chrono::duration<double>(value.time).count()},
                      {"frames", frames_as_json(key.stack)}});
  }
  return stacks;
}

}  // namespace dunlin::http::detail
