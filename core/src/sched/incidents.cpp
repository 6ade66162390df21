#include "sched/incidents.hpp"

#include <list>
#include <mutex>

#include "base/clock.hpp"
#include "base/remote_stack.hpp"
#include "core/internal/log.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t incidents_of_a_kind = 20;
constexpr Duration memory_of_slow_requests = 5min;
constexpr std::size_t longest_incident_text = 200;

struct IncidentBook {
  std::mutex mutex;
  std::list<Incident> all;  // mutex; the latest first
};

IncidentBook& incident_book() {
  static auto* const only = new IncidentBook;  // threads may outlive static objects
  return *only;
}

void forget_old_requests(std::list<Incident>& all) {
  all.remove_if([limit = now() - memory_of_slow_requests](const Incident& each) {
    return each.kind == Incident::Kind::slow && each.start + each.length < limit;
  });
}

Incident bare_incident(const Culprit& culprit) {
  return {.goroutine = culprit.goroutine, .start = now(), .route = name_of_route(culprit.route)};
}

void add_request(Incident& incident, const RequestNote& note, FunctionRef<std::string(std::string_view)> copy) {
  incident.length = incident.start - note.start;
  incident.start = note.start;
  incident.method = copy(note.method.substr(0, longest_incident_text));
  incident.path = copy(note.path.substr(0, longest_incident_text));
  incident.request_id.assign(note.id.data(), std::min<std::size_t>(note.id_size, note.id.size()));
}

}  // namespace

constinit std::atomic<bool> keeps_incidents{false};

void keep_incidents() noexcept {
  keeps_incidents = true;
}

Incident incident_of(const Goroutine& goroutine) {
  Incident incident = bare_incident(goroutine.culprit());
  if (const RequestNote* note = goroutine.fiber->note) {
    add_request(incident, *note, [](std::string_view text) { return std::string(text); });
  }
  return incident;
}

// The request may end at any moment, so its memory is read through the kernel, which cannot crash.
Incident incident_on(const Machine& machine) {
  const OwnMemory memory;
  const Fiber* fiber = machine.fiber();
  const auto read_note = [&](RequestNote& note) {
    const void* address = nullptr;
    return fiber != nullptr && memory.read(&fiber->note, address) && memory.read(address, note) && !note.is_answered;
  };
  Incident bare = bare_incident(machine.culprit());
  RequestNote before;
  if (!read_note(before)) return bare;
  Incident incident = bare;
  add_request(incident, before, [&](std::string_view text) {
    std::string copy(text.size(), '\0');
    copy.resize(memory.read_bytes(reinterpret_cast<std::uintptr_t>(text.data()), copy));
    return copy;
  });
  RequestNote after;
  const bool is_unchanged = read_note(after) && after.start == before.start && after.path.data() == before.path.data();
  return is_unchanged && machine.fiber() == fiber && machine.goroutine_id() == bare.goroutine ? incident : bare;
}

void record_incident(Incident incident) {
  if (!keeps_incidents) return;
  const Incident::Kind kind = incident.kind;
  IncidentBook& book = incident_book();
  const std::scoped_lock lock(book.mutex);
  forget_old_requests(book.all);
  book.all.push_front(std::move(incident));
  if (std::cmp_less_equal(std::ranges::count(book.all, kind, &Incident::kind), incidents_of_a_kind)) return;
  auto least = book.all.begin();
  for (auto each = least; each != book.all.end(); ++each) {
    if (each->kind == kind && (kind != Incident::Kind::slow || each->length <= least->length)) least = each;
  }
  book.all.erase(least);
}

std::vector<Incident> recent_incidents() {
  IncidentBook& book = incident_book();
  const std::scoped_lock lock(book.mutex);
  forget_old_requests(book.all);
  return {book.all.begin(), book.all.end()};
}

// A stack takes tens of microseconds, and in an overload every wait is long. So a second has room for only so many.
void note_wait(RequestNote& note, Duration waited) noexcept {
  constexpr unsigned stacks_in_a_second = 100;
  static constinit LogLimit second;
  static constinit std::atomic<unsigned> taken{0};
  if (note.is_answered || waited < std::max(slow_request / 4, 2 * note.longest_wait)) return;
  if (second.allow()) taken = 0;
  if (++taken > stacks_in_a_second) return;
  note.longest_wait = waited;
  delete std::exchange(note.waited_at, new (std::nothrow) Backtrace(Backtrace::here()));
}

void RequestScope::note_slow(Duration taken, int status) const {
  static constinit std::atomic<Duration> recent_worst{};
  static constinit LogLimit limit;
  if (!keeps_incidents) return;
  // In an overload every request is slow. Then only those that are worse than the last are worth a lock.
  if (!limit.allow(10ms) && note_.waited_at == nullptr && taken <= recent_worst.load()) return;
  recent_worst = taken;
  Incident incident = incident_of(*goroutine_);
  incident.kind = Incident::Kind::slow;
  incident.length = taken;
  incident.what = fmt::format("status {}", status);
  if (note_.waited_at != nullptr) incident.stack = *note_.waited_at;
  record_incident(std::move(incident));
}

void note_request_id(std::string_view id) noexcept {
  const Machine* machine = Machine::current();
  RequestNote* note =
      machine != nullptr && machine->goroutine() != nullptr ? machine->goroutine()->fiber->note : nullptr;
  if (note != nullptr) note->id_size = static_cast<std::uint8_t>(id.copy(note->id.data(), note->id.size()));
}

}  // namespace dunlin::detail
