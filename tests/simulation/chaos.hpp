// What the simulations of dunlin itself share: faults at random, and data that shows where it belongs.
#pragma once

#include <dunlin/http.hpp>
#include <dunlin/simulation.hpp>

#include "support/go_test.hpp"

namespace test {

/// For each simulation of dunlin itself.
constexpr std::uint64_t usual_seeds = scaled(300);

template <class T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[sim::random(choices.size())];
}

/// As likely to be under a millisecond as to be near `most`.
inline Duration some_time(Duration most) {
  return sim::random(most / one_of({1, 10, 100, 1000}));
}

/// `size` bytes that differ with `id`, and from place to place.
inline std::string pattern(std::size_t id, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += fmt::format("{}@{},", id, bytes.size()) + std::string(bytes.size() % 997, '.');
  bytes.resize(size);
  return bytes;
}

/// Runs `count` goroutines, and waits for them. Each gets its number.
inline void together(std::size_t count, const std::function<void(std::size_t)>& each) {
  WaitGroup all;
  for (std::size_t number = 0; number < count; ++number) all.go([&each, number] { each(number); });
}

/// Causes one fault between two hosts, and ends it after a while.
inline void cause_a_fault(std::string_view client, std::string_view server) {
  enum class Fault : std::uint8_t { reset, partition, lost_replies, loss, delay, stop, crash, count };
  const auto fault = static_cast<Fault>(sim::random(std::to_underlying(Fault::count)));
  if (fault == Fault::reset) sim::reset_connections(client, server);
  if (fault == Fault::partition) sim::partition(client, server);
  if (fault == Fault::lost_replies) sim::partition_one_way(server, client);
  if (fault == Fault::loss) sim::lose_packets(0.1);
  if (fault == Fault::delay) sim::set_latency(1ms, 30ms);
  if (fault == Fault::stop) sim::stop(server);
  if (fault == Fault::crash) sim::crash(server);
  sleep(some_time(2s));
  sim::heal();
  sim::lose_packets(0);
  sim::set_latency(50us, 1ms);
  if (fault == Fault::stop || fault == Fault::crash) sim::restart(server);
}

/// Causes a few faults while `work` runs, and waits for it.
inline void with_faults(std::string_view client, std::string_view server, const std::function<void()>& work) {
  WaitGroup working;
  working.go(work);
  for (std::uint64_t left = 1 + sim::random(3); left != 0; --left) {
    sleep(some_time(200ms));
    cause_a_fault(client, server);
  }
}

}  // namespace test
