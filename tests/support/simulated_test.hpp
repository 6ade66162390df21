#pragma once

#include <dunlin/simulation.hpp>

#include "support/go_test.hpp"

/// In place of GO_TEST, for a test that waits for timeouts. Its clock and its sockets are simulated.
#define SIMULATED_TEST(suite, name) DUNLIN_SIMULATION(suite##SimulationUnit, name, .seeds = 10)
