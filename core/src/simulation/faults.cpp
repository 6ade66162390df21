// The calls that a seed's goroutines make.
#include <stdexcept>

#include "simulation/world.hpp"

namespace dunlin {
namespace {

using detail::World;

World& own_world() {
  World* world = World::current();
  if (world == nullptr) throw std::logic_error("the calls of dunlin::sim are only for the goroutines of simulate()");
  return *world;
}

std::size_t host_named(std::string_view name) {
  const std::optional<std::size_t> host = own_world().network.find_host(name);
  if (!host) throw std::invalid_argument(fmt::format("the simulation has no host called \"{}\"", name));
  return *host;
}

/// Journals a fault of `host`, which may concern `other`, and returns the network.
detail::Network& note_fault(std::size_t host, const char* text, std::size_t other = 0) {
  World& world = own_world();
  world.journal.add({world.network.name_of(host), text, 0, 0, world.network.name_of(other)});
  return world.network;
}

detail::Network::Latency checked_latency(Duration least, Duration most) {
  if (least < 0s || most < least || most > 24h)
    throw std::invalid_argument("a latency needs 0 <= least <= most <= 24h");
  return {least, most};
}

}  // namespace

void detail::add_host(std::string_view name, std::function<Result<>(const Context&)> main, std::source_location site) {
  if (name.empty() || name == "localhost" || own_world().network.find_host(name))
    throw std::invalid_argument(fmt::format("a host needs a name of its own, and \"{}\" is not one", name));
  own_world().add_program(name, std::move(main), site);
}

namespace sim {

void stop(std::string_view name) {
  World::Program& program = own_world().program_of(host_named(name));
  note_fault(host_named(name), "is told to stop");
  program.ctx->cancel();
  program.running.wait();
}

void crash(std::string_view name) {
  const std::size_t host = host_named(name);
  const World::Program& program = own_world().program_of(host);
  note_fault(host, "crashes").crash(host);
  program.ctx->cancel({Errc::canceled, "the host has crashed"});
}

// A host that was stopped has closed its sockets, and what it sent may still be on its way. Any other may have
// goroutines, even if its main has returned.
void restart(std::string_view name) {
  const std::size_t host = host_named(name);
  World::Program& program = own_world().program_of(host);
  while (!program.running.wait(Context().with_timeout(0s)) || !program.ctx->done()) {
    crash(name);
    program.running.wait();
  }
  own_world().launch(host);
}

void partition(std::string_view one, std::string_view other) {
  partition_one_way(one, other);
  partition_one_way(other, one);
}

void partition_one_way(std::string_view from, std::string_view to) {
  note_fault(host_named(from), "cannot reach {2}", host_named(to)).set_blocked(host_named(from), host_named(to), true);
}

void heal(std::string_view one, std::string_view other) {
  detail::Network& network = note_fault(host_named(one), "and {2} can reach each other", host_named(other));
  network.set_blocked(host_named(one), host_named(other), false);
  network.set_blocked(host_named(other), host_named(one), false);
}

void heal() {
  note_fault(0, "ends every partition").unblock_all();
}

void set_latency(Duration least, Duration most) {
  own_world().network.latency = checked_latency(least, most);
}

void set_latency(std::string_view one, std::string_view other, Duration least, Duration most) {
  own_world().network.set_latency(host_named(one), host_named(other), checked_latency(least, most));
  own_world().network.set_latency(host_named(other), host_named(one), {least, most});
}

void lose_packets(double share) {
  if (!(share >= 0 && share <= 1)) throw std::invalid_argument("the share of packets to lose must be from 0 to 1");
  own_world().network.set_loss(share);
}

void reset_connections(std::string_view one, std::string_view other) {
  note_fault(host_named(one), "loses its connections with {2}", host_named(other))
      .reset_connections(host_named(one), host_named(other));
}

void settle() {
  own_world().settle(1s);
}

std::uint64_t random(std::uint64_t limit) {
  if (limit == 0) throw std::invalid_argument("sim::random needs a limit above zero");
  return own_world().for_program.below(limit);
}

Duration random(Duration most) {
  return own_world().for_program.between(0s, std::max(most, Duration()));
}

std::uint64_t seed() {
  return own_world().seed;
}

}  // namespace sim
}  // namespace dunlin
