// The addresses that connections come from. Each has one range of ports for a peer, so a million take many.
#pragma once

#include <dunlin/net/address.hpp>

#include "flags.hpp"

namespace load_tester {

/// Those of --source, which must be this machine's; or enough of 127.0.0.0/8; or none.
Result<std::vector<net::Address>> choose_sources(const Flags& flags, const net::Address& peer, std::size_t ports);

}  // namespace load_tester
